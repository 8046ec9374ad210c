"""The findings and the tables of scores."""

from collections.abc import Mapping, Sequence

from captioning.evaluation.scores import Scores
from captioning.reporting.markdown import points, table, verdict
from captioning.reporting.run import Run

TITLES = {"standard": "Standard split", "common": "Held-out pairs", "rare": "Rare concepts"}
LABELS = {"Bleu_": "BLEU-", "ROUGE_L": "ROUGE-L", "false_alarms": "False alarms"}


def label(metric: str) -> str:
    for name, shown in LABELS.items():
        metric = metric.replace(name, shown)
    return metric


def finding(systems: Mapping[str, Scores], metric: str) -> str:
    """Each system against the first, called better or worse only if the paired interval allows."""
    (baseline, base), *others = ((name, s.estimates[metric]) for name, s in systems.items())
    sentences = [f"`{baseline}` has {label(metric)} {100 * base.value:.1f}."]
    for name, estimate in others:
        gap = estimate - base
        judged = {1: "**better**", -1: "**worse**", 0: "no clear difference"}[verdict(metric, gap)]
        sentences.append(
            f"`{name}` has {100 * estimate.value:.1f}: {judged}, {points(gap, signed=True)}."
        )
    return " ".join(sentences)


def findings(run: Run) -> str:
    lines = []
    for kind in sorted(run.results, key=lambda kind: kind == "standard"):
        systems = run.results[kind]
        headline = next(iter(systems.values())).headline
        chosen = [m for m in (run.recall, "CIDEr") if m in headline] or list(headline)[:1]
        lines += [f"- **{TITLES[kind]}, {label(m)}.** {finding(systems, m)}" for m in chosen]
    return "\n".join(lines)


def _by_system(systems: Mapping[str, Scores], title: str, rows: Mapping[str, str]) -> str:
    cells = [
        [shown, *(points(s.estimates.get(name)) for s in systems.values())]
        for name, shown in rows.items()
    ]
    return table([title, *systems], cells) if cells else ""


def score_table(systems: Mapping[str, Scores]) -> str:
    names = dict.fromkeys(name for scores in systems.values() for name in scores.headline)
    ordered = sorted(names, key=lambda name: "@" not in name)
    return _by_system(systems, "Metric", {name: label(name) for name in ordered})


def breakdowns(run: Run, systems: Mapping[str, Scores]) -> Sequence[str]:
    first = next(iter(systems.values()))

    def rows(metric: str, kind: str) -> dict[str, str]:
        start = f"{metric}/{kind}/"
        return {
            name: name.removeprefix(start) for name in first.estimates if name.startswith(start)
        }

    pairs = {
        name: f"{pair} ({first.pairs[pair]['images']} images)"
        for name, pair in rows(run.recall, "pair").items()
    }
    return [
        _by_system(systems, f"{run.recall} of", pairs),
        _by_system(systems, f"{label(run.false_alarms)} of", rows(run.false_alarms, "pair")),
        _by_system(systems, f"{run.recall} by category", rows(run.recall, "category")),
        _by_system(systems, f"{run.recall} by matching references", rows(run.recall, "references")),
    ]
