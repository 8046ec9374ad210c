"""The `--explain` page, which shows the model's attention for each word of a caption."""

import base64
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape

from captioning.exported.loaded import CaptionedPicture, Explanation

SIDE = 400
WHOLE = (0, 0, 1, 1)
SHOWN = 3  # prototype words, or modules, for each word
STYLE = """
body { font: 16px/1.4 system-ui, sans-serif; margin: 2rem auto; max-width: 72rem; padding: 0 1rem }
section { border-top: 1px solid #ccc; margin-top: 2rem }
header { display: flex; flex-wrap: wrap; gap: 1.5rem; margin: 1rem 0 }
header div { flex: 1 1 20rem; overflow-wrap: anywhere }
h2 { margin: 0 }
svg { display: block; width: 100%; background-size: 100% 100% }
header svg { width: 18rem; align-self: start }
.words { display: grid; grid-template-columns: repeat(auto-fill, minmax(10rem, 1fr)); gap: 1rem }
figure { margin: 0 }
figcaption { font-weight: 600; font-size: 1.1rem }
figure ul { list-style: none; margin: .4rem 0; padding: 0; font-size: .85rem }
figure li { display: flex; justify-content: space-between; padding: 0 .25rem; margin: 1px 0;
  background: linear-gradient(to right, #ffd9a0 var(--share), transparent 0) }
small { color: #555 }
"""
LEAD = (
    "Under each word, brighter regions received more attention, and the region with the most is "
    "outlined. The bars show that region's share, and then the modules or prototype words with the "
    "most weight. Attention shows where the model looked, and does not prove why."
)


def _bars(shares: Iterable[tuple[str, float]]) -> str:
    items = (
        f'<li style="--share:{share:.0%}"><span>{escape(name)}</span><span>{share:.0%}</span></li>'
        for name, share in shares
    )
    return f"<ul>{''.join(items)}</ul>"


def _rectangle(box: Sequence[float], size: tuple[int, int], style: str) -> str:
    left, top, right, bottom = (share * side for share, side in zip(box, size * 2, strict=True))
    return (
        f'<rect x="{left:.1f}" y="{top:.1f}" width="{right - left:.1f}" '
        f'height="{bottom - top:.1f}" {style}/>'
    )


def _attention(
    boxes: Sequence[Sequence[float]], weights: Sequence[float], size: tuple[int, int], key: str
) -> str:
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
    return f'<svg {view} role="img" aria-label="attention">{shapes}</svg>{_bars(shares)}'


def _word(word: str, step: int, why: Explanation, size: tuple[int, int], key: str) -> str:
    pairs: Counter[str] = Counter()
    for (prototype, said), weight in zip(why.pairs, why.trace.pair_weights[step], strict=True):
        pairs[f"{said} [{prototype + 1}]"] += weight
    modules = Counter({name: each[step] for name, each in why.trace.modules.items()})
    return (
        f"<figure><figcaption>{escape(word)}</figcaption>"
        f"{_attention(why.boxes, why.trace.regions[step].tolist(), size, f'{key}-{step}')}"
        f"{_bars([*pairs.most_common(SHOWN), *modules.most_common(SHOWN)])}</figure>"
    )


def _edits(why: Explanation) -> str:
    if why.draft is None:
        return ""

    def named(word: str, chance: float | None) -> str:
        return f"<b>{escape(word)}</b>{'' if chance is None else f' ({chance:.0%})'}"

    items = "".join(
        f"<li>{named(edit.word, edit.chance)}, "
        f"{f'said of the {escape(edit.noun)}' if edit.noun else 'as the subject'}"
        f"{', in place of ' if edit.replaced else ''}"
        f"{' and '.join(named(*old) for old in edit.replaced)}</li>"
        for edit in why.edits
    )
    if not items:
        return "<p>The draft was left as it was.</p>"
    return (
        f"<p>The draft was “{escape(why.draft)}”. Each change, with the chance that a person who "
        f"saw the picture would say the word:</p><ul>{items}</ul>"
    )


def section(result: CaptionedPicture, number: int) -> str:
    why, key = result.explanation, f"picture{number}"
    assert why is not None
    image, encoded = result.picture.load()[0], io.BytesIO()
    image.thumbnail((SIDE, SIDE))
    image.save(encoded, "JPEG", quality=80)
    address = f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
    prototypes = "".join(
        f"<li>{escape(' '.join(words))} <small>{escape(file)}</small></li>"
        for file, words in why.prototypes
    )
    words = result.captions[0].split()
    return (
        f'<section id="{key}"><style>#{key} svg {{ background-image: url({address}) }}</style>'
        f'<header><svg viewBox="0 0 {image.width} {image.height}" role="img" aria-label="picture">'
        f"</svg><div><h2>{escape(result.captions[0])}</h2>"
        f"<small>{escape(str(result.picture.source))}</small>{_edits(why)}"
        f"{f'<p>Prototypes, from the training set:</p><ol>{prototypes}</ol>' if prototypes else ''}"
        '</div></header><div class="words">'
        f"{''.join(_word(word, step, why, image.size, key) for step, word in enumerate(words))}"
        "</div></section>"
    )


def page(system: str, sections: Iterable[str]) -> str:
    title = f"Captions by {escape(system)}"
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{title}</title><style>{STYLE}</style><h1>{title}</h1><p>{LEAD}</p>\n"
        f"{'\n'.join(sections)}</html>\n"
    )
