"""`examples.md`: hits, misses and false alarms, chosen by a fixed rule.

The page is committed to git, so it shows pictures and references only for the generated scenes.
Other data sets have licences of their own.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path

from captioning.base.files import atomic, write_text
from captioning.base.images import load_image
from captioning.reporting.cases import Cases, drawn
from captioning.reporting.markdown import Markdown, escape, page, table_or_line
from captioning.reporting.tables import ReportTable, TableCell

EACH = 2  # examples of each outcome
WITHOUT_PAIRS = 3  # examples for a split that holds nothing out
RULE = "Nobody picked these images: they come first when ordered by the SHA-256 of their ids."

type ShownCase = tuple[str, str, str]  # the outcome, the image, the target


def marked(cases: Cases, text: str, target: str, system: str | None = None) -> Markdown:
    parts, at = [], 0
    for start, end in cases.marks_of(system).get(text, {}).get(target, ()):
        parts += [escape(text[at:start], trim=False), f"**{escape(text[start:end])}**"]
        at = end
    return Markdown("".join([*parts, escape(text[at:], trim=False)]))


def _compared(cases: Cases) -> list[str]:
    """The baseline's best competitor, whose outcomes select the examples, then the baseline."""
    return [key for key, said in cases.systems.items() if said.competes][:2][::-1]


def _drawn(cases: Cases, target: str) -> list[ShownCase]:
    """A target's examples. An image that is a false alarm of both kinds is shown only once."""
    key, found = _compared(cases)[0], dict[str, ShownCase]()
    for outcome in cases.outcomes:
        images = [image for image in cases.having(key, target, outcome) if image not in found]
        found |= {image: (outcome.name, image, target) for image in images[:EACH]}
    return list(found.values())


def _first(cases: Cases) -> list[ShownCase]:
    if not cases.targets:
        return [("", image, "") for image in drawn(cases.references)[:WITHOUT_PAIRS]]
    key, found = _compared(cases)[0], dict[str, ShownCase]()
    for outcome in cases.outcomes:
        having = {i: t.name for t in cases.targets for i in cases.having(key, t.name, outcome)}
        for image in drawn(having.keys() - found.keys())[:1]:
            found[image] = (outcome.name, image, having[image])
    return list(found.values())


def _table(cases: Cases, examples: Sequence[ShownCase], scenes: bool, pairs: bool = False) -> str:
    keys = _compared(cases)
    header = ["Outcome", "Image", *(cases.systems[key].name for key in keys), "A reference"]
    rows = []
    for outcome, image, target in examples:
        references = cases.references[image]
        reference = next((t for t in references if cases.says([t], target)), references[0])
        rows.append(
            [
                f"{outcome}: {target}" if pairs else outcome,
                Markdown(f"![scene {image}](plots/scenes/{image}.png)") if scenes else image,
                *(marked(cases, cases.systems[k].captions[image][0], target, k) for k in keys),
                marked(cases, reference, target),
            ]
        )
    shown = slice(0 if cases.targets else 1, None if scenes else -1)
    return table_or_line(header[shown], [row[shown] for row in rows], labels=len(header))


def first_examples(cases: Cases, scenes: bool) -> list[str]:
    name = escape(cases.systems[_compared(cases)[0]].name)
    what = f"One example of each outcome for {name}" if cases.targets else "Three images"
    return [f"**Captions.** {what}. {RULE}", _table(cases, _first(cases), scenes, pairs=True)]


def _counts(cases: Cases, target: str) -> str:
    rows = [
        [cases.systems[key].name]
        + ["{} of {}".format(*cases.count(key, target, outcome)) for outcome in cases.outcomes]
        for key in _compared(cases)
    ]
    return table_or_line(["System", *(outcome.plural for outcome in cases.outcomes)], rows)


def _section(cases: Cases, scenes: bool) -> Iterator[str]:
    yield f"## {escape(cases.title)}"
    yield cases.definitions if cases.targets else _table(cases, _first(cases), scenes)
    for target in (target.name for target in cases.targets):
        yield f"### {escape(target)}"
        yield _counts(cases, target)
        if examples := _drawn(cases, target):
            yield _table(cases, examples, scenes)


def _all_counts(splits: Mapping[str, Cases]) -> ReportTable:
    rows: list[list[TableCell]] = [
        [
            name,
            key,
            depth,
            target.name,
            outcome.name,
            *cases.count(key, target.name, outcome, depth),
        ]
        for name, cases in splits.items()
        for key, depth, target, outcome in product(
            cases.systems, cases.depths, cases.targets, cases.outcomes
        )
    ]
    return ReportTable("", ["Split", "Key", "Captions", "Pair", "Outcome", "Count", "Images"], rows)


def examples_page(title: str, splits: Mapping[str, Cases], scenes: bool, out: Path) -> str:
    for cases in splits.values() if scenes else ():
        shown = [each for target in cases.targets for each in _drawn(cases, target.name)]
        for _, image, _ in (*shown, *_first(cases)):
            with atomic(out / f"plots/scenes/{image}.png") as scratch:
                load_image(cases.pictures[image]).save(scratch, "PNG")
    counts, more = _all_counts(splits), ""
    if counts.rows:
        write_text(out / "tables/counts.csv", counts.csv())
        more = (
            f" Each pair has up to {EACH} examples of each outcome for the first system shown, with the "
            "pair's words in bold. `tables/counts.csv` has the counts of every system."
        )
    return page(
        f"# Examples: {title}",
        "These are first captions at the first seed, from the baseline and its best competitor. "
        f"{RULE}{more} `report.html` shows all systems' captions, with pictures and references.",
        *(block for cases in splits.values() for block in _section(cases, scenes)),
    )
