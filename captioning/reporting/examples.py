"""Hits, misses and false alarms, drawn by rule.

These pages are committed, so they show what systems wrote, and no picture or reference but those of
the generated scenes.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from captioning.base.files import atomic
from captioning.base.images import load_image
from captioning.reporting.cases import OUTCOMES, Cases, drawn
from captioning.reporting.markdown import Markdown, escape, page, table

EACH = 2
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


def _drawn(cases: Cases, target: str, count: int) -> list[Example]:
    key = _compared(cases)[0]
    return [(o, image, target) for o in OUTCOMES for image in cases.having(key, target, o)[:count]]


def _first(cases: Cases) -> list[Example]:
    if not cases.targets:
        return [("", image, "") for image in drawn(cases.references)[: len(OUTCOMES)]]
    key, found = _compared(cases)[0], list[Example]()
    for outcome in OUTCOMES:
        having = {i: t.name for t in cases.targets for i in cases.having(key, t.name, outcome)}
        found += [(outcome, image, having[image]) for image in drawn(having)[:1]]
    return found


def _table(cases: Cases, examples: Sequence[Example], scenes: bool, pairs: bool = False) -> str:
    keys = _compared(cases)
    rows = []
    for outcome, image, target in examples:
        references = cases.references[image]
        reference = next((t for t in references if cases.says([t], target)), references[0])
        rows.append(
            [
                *[outcome + f": {target}" * pairs] * bool(cases.targets),
                Markdown(f"![scene {image}](plots/scenes/{image}.png)") if scenes else image,
                *(
                    marked(cases, cases.systems[key].captions[image][0], target, key)
                    for key in keys
                ),
                *[marked(cases, reference, target)] * scenes,
            ]
        )
    header = [
        *["Outcome"] * bool(cases.targets),
        "Image",
        *(cases.systems[key].name for key in keys),
        *["A reference"] * scenes,
    ]
    return table(header, rows, labels=len(header))


def first_examples(cases: Cases, scenes: bool) -> list[str]:
    name = escape(cases.systems[_compared(cases)[0]].name)
    what = f"One of each outcome of {name}" if cases.targets else "Three images"
    return [f"**Captions.** {what}: {RULE}.", _table(cases, _first(cases), scenes, pairs=True)]


def _section(cases: Cases, scenes: bool) -> Iterator[str]:
    keys = _compared(cases)
    yield f"## {escape(cases.title)}"
    if not cases.targets:
        yield _table(cases, _first(cases), scenes)
    for target in (target.name for target in cases.targets):
        yield f"### {escape(target)}"
        yield " ".join(
            f"{escape(cases.systems[key].name)} (`{key}`): "
            + ", ".join(
                f"{count} {outcome}{('es' if outcome == 'miss' else 's') * (count != 1)}"
                for outcome in OUTCOMES
                for count in [len(cases.having(key, target, outcome))]
            )
            + "."
            for key in keys
        )
        if examples := _drawn(cases, target, EACH):
            yield _table(cases, examples, scenes)


def examples_page(title: str, splits: Mapping[str, Cases], scenes: bool, out: Path) -> str:
    for cases in splits.values() if scenes else ():
        shown = [each for target in cases.targets for each in _drawn(cases, target.name, EACH)]
        for _, image, _ in (*shown, *_first(cases)):
            with atomic(out / f"plots/scenes/{image}.png") as scratch:
                load_image(cases.pictures[image]).save(scratch, "PNG")
    return page(
        f"# Examples: {title}",
        "First captions at the first seed, of the best system and of the baseline. A *hit* says the "
        "pair where a reference does, a *miss* does not, and a *false alarm* says it where no reference "
        f"does, which may yet be true of the picture. Each pair has up to {EACH} of each outcome of the "
        f"best system: {RULE}. The matched words are in bold. `report.html` has every system, with "
        "pictures and references.",
        *(block for cases in splits.values() for block in _section(cases, scenes)),
    )
