"""`metrics.json`: every score, nested by kind of split, then row, then metric."""

from captioning.evaluation.scores import Scores
from captioning.reporting.contest import Contest
from captioning.reporting.run import Run

DETAILED = (
    "net_recall@",
    "noun_false_alarms@",
    "modifier_false_alarms@",
    "R@",
    "CIDEr",
    "pair_precision",
    "unattested_pairs",
)


def _numbers(scores: Scores) -> dict[str, float]:
    """Each metric M, and `M/sd` over seeds. DETAILED metrics add `M/pair/P`, `M/low`, `M/high`."""
    found = scores.headline
    for name, estimate in scores.estimates.items():
        metric, *breakdown = name.split("/")
        if not breakdown and (sd := estimate.spread) is not None:
            found[f"{name}/sd"] = sd
        if metric.startswith(DETAILED) and breakdown[:1] in ([], ["pair"]):
            found[name] = estimate.value
            ends = zip(("low", "high"), estimate.ends, strict=True)
            found |= {f"{name}/{key}": end for key, end in ends if end is not None}
    return found


def _rows(run: Run, kind: str) -> dict[str, dict[str, float]]:
    found = {}
    for key, row in run.rows[kind].items():
        found[key] = _numbers(run.means[kind][key])
        found[key]["images"] = run.means[kind][key].images
        if row.words is not None:
            found[key]["mean_length"] = row.words
        for seed, scores in zip(row.seeds, run.seeds[kind][key], strict=False):
            if len(row.seeds) > 1:
                found[key] |= {f"{m}/seed/{seed}": value for m, value in scores.headline.items()}
    return found


def metrics(run: Run) -> dict[str, dict[str, dict[str, float]]]:
    return {kind: _rows(run, kind) for kind in run.rows}


def headline(run: Run) -> dict[str, float]:
    """The few figures for `dvc metrics show` and `dvc exp show`: the baseline's and the best row's."""
    contest = Contest.of(run)
    rows = [run.baseline(contest.kind), *contest.ranked()[:1]]
    return {
        f"{row.key}/{metric}": round(estimate.value, 4)
        for row in rows
        for metric in dict.fromkeys([contest.metric, "CIDEr"])
        if (estimate := run.estimate(contest.kind, row.key, metric))
    }
