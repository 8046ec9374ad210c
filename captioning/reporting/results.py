"""The findings and the tables of scores."""

from collections.abc import Iterator, Mapping

from captioning.evaluation.scores import Scores
from captioning.reporting.markdown import points, table, verdict
from captioning.reporting.run import Run

TITLES = {"standard": "Standard split", "common": "Held-out pairs", "rare": "Rare concepts"}
LABELS = {"Bleu_": "BLEU-", "ROUGE_L": "ROUGE-L", "false_alarms": "False alarms"}
VERDICTS = {1: "**Better:**", -1: "**Worse:**", 0: "No clear difference:"}
# The metrics that share a table, by how their names begin.
FAMILIES = (
    ("R@", "false_alarms", "CIDEr", "METEOR"),
    ("Bleu", "ROUGE"),
    ("SPICE",),
    ("GraphF",),
    ("Div", "self"),
)


def label(metric: str) -> str:
    for name, shown in LABELS.items():
        metric = metric.replace(name, shown)
    return metric


def finding(systems: Mapping[str, Scores], metric: str) -> str:
    """Each system against the first, called better or worse only if the paired interval allows."""
    (baseline, base), *others = ((name, s.estimates[metric]) for name, s in systems.items())
    lines = [f"`{baseline}` has {100 * base.value:.1f}."]
    for judged, lead in VERDICTS.items():
        if found := [
            f"`{name}` {100 * estimate.value:.1f}"
            + f", {points(estimate - base, signed=True)}" * abs(judged)
            for name, estimate in others
            if verdict(metric, estimate - base) == judged
        ]:
            lines.append(f"  - {lead} {'; '.join(found)}.")
    return "\n".join(lines)


def findings(run: Run) -> str:
    """Greedy systems are compared among themselves: a beam alone gains several points."""
    lines = []
    for kind in sorted(run.results, key=lambda kind: kind == "standard"):
        for greedy in (False, True):
            names = [name for name, (_, s) in run.systems(kind).items() if (s.beam == 1) == greedy]
            systems = {name: run.results[kind][name] for name in names}
            headline = systems[names[0]].headline if names else {}
            title = TITLES[kind] + ", greedy" * greedy
            for metric in [m for m in (run.recall, "CIDEr") if m in headline] or list(headline)[:1]:
                lines.append(f"- **{title}, {label(metric)}.** {finding(systems, metric)}")
    return "\n".join(lines)


def by_system(systems: Mapping[str, Scores], title: str, columns: Mapping[str, str]) -> str:
    rows = [[name, *(points(s.estimates.get(m)) for m in columns)] for name, s in systems.items()]
    return table([title, *columns.values()], rows) if columns else ""


def score_tables(systems: Mapping[str, Scores]) -> Iterator[str]:
    names = dict.fromkeys(name for scores in systems.values() for name in scores.headline)
    for family in FAMILIES:
        chosen = [name for start in family for name in names if name.startswith(start)]
        yield by_system(systems, "System", {name: label(name) for name in chosen})


def columns_under(systems: Mapping[str, Scores], start: str) -> dict[str, str]:
    names = (name for scores in systems.values() for name in scores.estimates)
    return {name: name.removeprefix(start) for name in names if name.startswith(start)}


def breakdowns(run: Run, systems: Mapping[str, Scores]) -> Iterator[str]:
    sizes = next(iter(systems.values())).pairs
    pairs = columns_under(systems, f"{run.recall}/pair/")
    yield by_system(
        systems, run.recall, {m: f"{p} ({sizes[p]['images']} images)" for m, p in pairs.items()}
    )
    yield by_system(
        systems, label(run.false_alarms), columns_under(systems, f"{run.false_alarms}/pair/")
    )
    for kind, title in (("category", "category"), ("references", "matching references")):
        yield by_system(
            systems, f"{run.recall} by {title}", columns_under(systems, f"{run.recall}/{kind}/")
        )
