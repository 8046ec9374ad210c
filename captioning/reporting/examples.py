"""Hits, misses and false alarms, drawn by rule.

These pages are committed, so they show what systems wrote, and no picture or reference but those of
the generated scenes.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path

from captioning.base.files import atomic, write_text
from captioning.base.images import load_image
from captioning.reporting.cases import Cases, drawn
from captioning.reporting.markdown import Markdown, escape, page, table
from captioning.reporting.tables import Cell, Table

EACH = 2  # examples of an outcome
WITHOUT_PAIRS = 3  # examples, where nothing is held out
RULE = "the first by the SHA-256 of the image's id, so nobody picked them"

type Example = tuple[str, str, str]  # the outcome, the image, the target


def marked(cases: Cases, text: str, target: str, system: str | None = None) -> Markdown:
    parts, at = [], 0
    for start, end in cases.marks_of(system).get(text, {}).get(target, ()):
        parts += [escape(text[at:start], trim=False), f"**{escape(text[start:end])}**"]
        at = end
    return Markdown("".join([*parts, escape(text[at:], trim=False)]))


def _compared(cases: Cases) -> list[str]:
    """The best rival, whose outcomes the examples are, then the baseline."""
    return [key for key, said in cases.systems.items() if said.competes][:2][::-1]


def _drawn(cases: Cases, target: str) -> list[Example]:
    """An image that is a false alarm of both kinds is shown once."""
    key, found = _compared(cases)[0], dict[str, Example]()
    for outcome in cases.outcomes:
        images = [image for image in cases.having(key, target, outcome) if image not in found]
        found |= {image: (outcome.name, image, target) for image in images[:EACH]}
    return list(found.values())


def _first(cases: Cases) -> list[Example]:
    if not cases.targets:
        return [("", image, "") for image in drawn(cases.references)[:WITHOUT_PAIRS]]
    key, found = _compared(cases)[0], dict[str, Example]()
    for outcome in cases.outcomes:
        having = {i: t.name for t in cases.targets for i in cases.having(key, t.name, outcome)}
        for image in drawn(having.keys() - found.keys())[:1]:
            found[image] = (outcome.name, image, having[image])
    return list(found.values())


def _table(cases: Cases, examples: Sequence[Example], scenes: bool, pairs: bool = False) -> str:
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
    return table(header[shown], [row[shown] for row in rows], labels=len(header))


def first_examples(cases: Cases, scenes: bool) -> list[str]:
    name = escape(cases.systems[_compared(cases)[0]].name)
    what = f"One of each outcome of {name}" if cases.targets else "Three images"
    return [f"**Captions.** {what}: {RULE}.", _table(cases, _first(cases), scenes, pairs=True)]


def _counts(cases: Cases, target: str) -> str:
    rows = [
        [cases.systems[key].name]
        + ["{} of {}".format(*cases.count(key, target, outcome)) for outcome in cases.outcomes]
        for key in _compared(cases)
    ]
    return table(["System", *(outcome.plural for outcome in cases.outcomes)], rows)


def _section(cases: Cases, scenes: bool) -> Iterator[str]:
    yield f"## {escape(cases.title)}"
    yield cases.definitions if cases.targets else _table(cases, _first(cases), scenes)
    for target in (target.name for target in cases.targets):
        yield f"### {escape(target)}"
        yield _counts(cases, target)
        if examples := _drawn(cases, target):
            yield _table(cases, examples, scenes)


def _all_counts(splits: Mapping[str, Cases]) -> Table:
    rows: list[list[Cell]] = [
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
    return Table("", ["Split", "Key", "Captions", "Pair", "Outcome", "Count", "Images"], rows)


def examples_page(title: str, splits: Mapping[str, Cases], scenes: bool, out: Path) -> str:
    for cases in splits.values() if scenes else ():
        shown = [each for target in cases.targets for each in _drawn(cases, target.name)]
        for _, image, _ in (*shown, *_first(cases)):
            with atomic(out / f"plots/scenes/{image}.png") as scratch:
                load_image(cases.pictures[image]).save(scratch, "PNG")
    write_text(out / "tables/counts.csv", _all_counts(splits).csv())
    return page(
        f"# Examples: {title}",
        "First captions at the first seed, of the best system and of the baseline. Each pair has up "
        f"to {EACH} of each outcome of the best system: {RULE}. The pair's words are in bold. "
        "[One table](tables/counts.csv) has every system's counts, and `report.html` has their "
        "captions, with pictures and references.",
        *(block for cases in splits.values() for block in _section(cases, scenes)),
    )
