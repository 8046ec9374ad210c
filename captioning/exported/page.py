"""The `--explain` page, which shows how each caption was made, and the attention at each word."""

import base64
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape

from captioning.exported.explanation import Explanation
from captioning.exported.loaded import CaptionedPicture
from captioning.exported.manifest import Manifest

SIDE = 400
WHOLE = (0, 0, 1, 1)
SHOWN = 3  # prototype words, or modules, for each word
EXPECTED = 8  # of the word predictor's words, for each picture
STYLE = """
body { font: 16px/1.4 system-ui, sans-serif; margin: 2rem auto; max-width: 72rem; padding: 0 1rem;
  overflow-wrap: anywhere }
section { border-top: 1px solid #ccc; margin-top: 2rem }
header { display: flex; flex-wrap: wrap; gap: 1.5rem; margin: 1rem 0 }
header div { flex: 1 1 20rem }
header ul { max-width: 20rem }
h1 { font-size: 1.5rem }
h2 { margin: 1rem 0 .5rem }
header p:first-child { margin-top: 0 }
svg { display: block; width: 100%; background-size: 100% 100% }
header svg { width: 18rem; align-self: start }
.words { display: grid; grid-template-columns: repeat(auto-fill, minmax(10rem, 1fr)); gap: 1rem }
figure { margin: 0 }
figcaption { font-weight: 600; font-size: 1.1rem }
ul { list-style: none; margin: .4rem 0; padding: 0; font-size: .85rem }
ul li { display: flex; justify-content: space-between; padding: 0 .25rem; margin: 1px 0;
  background: linear-gradient(to right, var(--colour) var(--share), transparent 0) }
ul span + span { flex: none }
dt { float: left; margin-right: .5rem; padding: 0 .25rem; background: var(--colour) }
dd { margin: 0 0 .5rem }
.region { --colour: #ffd9a0 }
.box { --colour: #b8ffff }
.prototype { --colour: #b5dcf5 }
.module { --colour: #bfe8cf }
.predictor { --colour: #ecc9e0 }
small { color: #555 }
"""
# For each kind of bar: its name, and what it means. A page lists the kinds that it has.
LEGEND = {
    "region": (
        "Regions",
        "Under each word, brighter regions received more attention, and the region with the most is "
        "outlined. The bar is that region's share of the attention. “Whole picture” is the share of "
        "a region that covers everything. Attention shows where the model looked, and does not "
        "prove why.",
    ),
    "box": ("Boxes", "The first picture outlines every object that the detector found."),
    "prototype": (
        "Prototype words",
        "RAC borrows words from prototypes, which are captions of training pictures. “dog [2]” is "
        f"the word “dog” in prototype 2. The bars are the {SHOWN} words that had the most attention.",
    ),
    "module": (
        "Modules",
        "CNM has a module for each kind of attribute, such as colour, count or size. “Spatial” is "
        "for positions, and “semantic” for other attributes, such as actions. The “initial estimate” "
        f"is the model's guess at the word without any module. The bars are the {SHOWN} that had "
        "the most weight.",
    ),
    "predictor": (
        "Word predictor",
        "The bar is the share of people's captions of the picture that are expected to have the "
        "word. “odds × 3.00” means that the predictor made the word's odds three times as high. It "
        "lowers the odds of a word that is unexpected or already said, and leaves alone the words "
        "that have no bar.",
    ),
}

type Bars = dict[str, Sequence[tuple[str, float]]]  # labels and shares, by their kind in LEGEND


def _rectangle(box: Sequence[float], size: tuple[int, int], style: str) -> str:
    left, top, right, bottom = (share * side for share, side in zip(box, size * 2, strict=True))
    return (
        f'<rect x="{left:.1f}" y="{top:.1f}" width="{right - left:.1f}" '
        f'height="{bottom - top:.1f}" {style}/>'
    )


def _attention(
    boxes: Sequence[Sequence[float]], weights: Sequence[float], size: tuple[int, int], key: str
) -> tuple[str, list[tuple[str, float]]]:
    """Return the shaded picture, and the shares for its bars."""
    # A region that is the whole picture would light up everything, so it only gets a bar.
    parts = [(w, box) for w, box in zip(weights, boxes, strict=True) if tuple(box) != WHOLE]
    most, best = max(parts, default=(0, WHOLE))
    shapes, shares = "", []
    if most > 0:
        mask = _rectangle(WHOLE, size, 'fill="white"') + "".join(
            _rectangle(box, size, f'fill-opacity="{weight / most:.2f}"') for weight, box in parts
        )
        shapes = (
            f'<mask id="{key}">{mask}</mask>'
            + _rectangle(WHOLE, size, f'fill-opacity=".85" mask="url(#{key})"')
            + _rectangle(best, size, 'fill="none" stroke="orange" stroke-width="5"')
        )
        shares.append(("outlined region", most))
    if len(parts) < len(boxes):
        shares.append(("whole picture", sum(weights) - sum(weight for weight, _ in parts)))
    view = f'viewBox="0 0 {size[0]} {size[1]}"'
    return f'<svg {view} role="img" aria-label="attention">{shapes}</svg>', shares


def _sources(why: Explanation, step: int) -> Bars:
    """What had a part in a word, other than the regions."""
    pairs: Counter[str] = Counter()
    for (prototype, said), weight in zip(why.pairs, why.trace.pair_weights[step], strict=True):
        pairs[f"{said} [{prototype + 1}]"] += weight
    modules = Counter({name: each[step] for name, each in why.trace.modules.items()})
    predicted = why.predictions.get(step)
    return {
        "prototype": pairs.most_common(SHOWN),
        "module": modules.most_common(SHOWN),
        "predictor": [(f"odds × {predicted.factor:.2f}", predicted.share)] if predicted else [],
    }


def _numbered(kind: str, items: Iterable[str]) -> str:
    return f'<ol class="{kind}">{"".join(f"<li>{item}</li>" for item in items)}</ol>'


class ExplainPage:
    """Takes one picture at a time, so that only its thumbnail stays in memory."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.sections: list[str] = []
        self.kinds: set[str] = set()  # of the bars that have been drawn

    def _bars(self, bars: Bars) -> str:
        self.kinds.update(kind for kind, shares in bars.items() if shares)
        items = (
            f'<li class="{kind}" style="--share:{share:.0%}">'
            f"<span>{escape(name)}</span><span>{share:.0%}</span></li>"
            for kind, shares in bars.items()
            for name, share in shares
        )
        return f"<ul>{''.join(items)}</ul>"

    def _words(self, why: Explanation, size: tuple[int, int], key: str) -> str:
        figures = []
        for step, word in enumerate(why.words):
            weights = why.trace.regions[step].tolist()
            shaded, shares = _attention(why.boxes, weights, size, f"{key}-{step}")
            bars = self._bars({"region": shares, **_sources(why, step)})
            figures.append(
                f"<figure><figcaption>{escape(word)}</figcaption>{shaded}{bars}</figure>"
            )
        return f'<div class="words">{"".join(figures)}</div>'

    def _context(self, why: Explanation) -> str:
        """The prototypes and the predicted words, which all captions of a picture share."""
        text = ""
        if why.prototypes:
            items = (
                f"{escape(' '.join(words))} <small>{escape(file)}</small>"
                for file, words in why.prototypes
            )
            text += f"<p>Prototypes, from the training set:</p>{_numbered('prototypes', items)}"
        if expected := Counter(why.shares).most_common(EXPECTED):
            text += f"<p>The word predictor expects most:</p>{self._bars({'predictor': expected})}"
        return text

    def add(self, result: CaptionedPicture) -> None:
        key = f"picture{len(self.sections)}"
        image, encoded = result.picture.load()[0], io.BytesIO()
        image.thumbnail((SIDE, SIDE))
        image.save(encoded, "JPEG", quality=80)
        address = f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
        captions = (
            f"<article><h2>{escape(text)}</h2>"
            f"{_numbered('notes', map(escape, why.notes)) if why.notes else ''}"
            f"{self._words(why, image.size, f'{key}-{rank}')}</article>"
            for rank, (text, why) in enumerate(
                zip(result.captions, result.explanations, strict=True)
            )
        )
        outline = 'fill="none" stroke="cyan" stroke-width="2"'
        boxes = [_rectangle(box, image.size, outline) for box in result.explanations[0].detected]
        self.kinds.update(["box"] if boxes else [])
        self.sections.append(
            f'<section id="{key}"><style>#{key} svg {{ background-image: url({address}) }}</style>'
            f'<header><svg viewBox="0 0 {image.width} {image.height}" role="img" aria-label="picture">'
            f"{''.join(boxes)}</svg><div><p><small>{escape(str(result.picture.source))}</small></p>"
            f"{self._context(result.explanations[0])}</div></header>{''.join(captions)}</section>"
        )

    def html(self) -> str:
        manifest = self.manifest
        title = escape(f"Captions by {manifest.system}, trained on the split {manifest.split}")
        setup = f"Architecture: {manifest.architecture}. " if manifest.architecture else ""
        setup += f"Search: {manifest.config().search_method.title}."
        if manifest.prior_weight:
            setup += (
                f" The search subtracts {manifest.prior_weight:g} times each word's log-probability "
                "under the caption prior, a language model that sees no picture."
            )
        legend = "".join(
            f'<dt class="{kind}">{name}</dt><dd>{meaning}</dd>'
            for kind, (name, meaning) in LEGEND.items()
            if kind in self.kinds
        )
        return (
            '<!doctype html><html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{title}</title><style>{STYLE}</style><h1>{title}</h1>"
            f"<p>{escape(setup)}</p><dl>{legend}</dl>\n"
            f"{'\n'.join(self.sections)}</html>\n"
        )
