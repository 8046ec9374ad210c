"""The error for a file whose keys are unknown. It lists the keys and suggests options to copy."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from captioning.base.errors import NeedsOptions
from captioning.base.names import names_picture
from captioning.datasets.keys.names import PREDICTION, RESULTS, FileRole, holds_captions, plain
from captioning.datasets.keys.paths import steps
from captioning.datasets.rows import NotCaptions, ReadOptions

SAMPLE = 50  # records whose keys are listed
MAX_LISTED, MAX_DEPTH = 40, 8

type Samples = dict[str, list[str | int]]  # the values found under each dotted path


class UnknownLayout(NotCaptions, NeedsOptions):
    """The file has records, but no key with a usual name for the image or for the captions."""


class MissingKey(UnknownLayout):
    """The file lacks a key that the user gave. The attribute `wrong` holds that key."""


def _leaves(value: object, path: str = "", depth: int = 0) -> Iterator[tuple[str, str | int]]:
    if isinstance(value, dict) and depth < MAX_DEPTH:
        for key, inner in value.items():
            yield from _leaves(inner, f"{path}.{key}" if path else str(key), depth + 1)
    elif isinstance(value, list | tuple) and depth < MAX_DEPTH:
        for item in value[:3]:
            yield from _leaves(item, f"{path}[]" if isinstance(item, dict) else path, depth + 1)
    elif (
        steps(path) and isinstance(value, str | int) and not isinstance(value, bool) and value != ""
    ):
        yield path, value


def _likeliest(found: Samples, role: FileRole) -> tuple[str, str]:
    """Guess the image key and the caption key. The guess is only shown, and never used to read."""

    def as_caption(path: str) -> tuple[float, ...]:
        texts, last = [v for v in found[path] if isinstance(v, str)], plain(steps(path)[-1])
        words = sum(len(text.split()) for text in texts) / len(found[path])
        named = PREDICTION.fullmatch(last) if role.of_model else holds_captions(last)
        english = re.search(r"(?i)(?:^|[._])en(?:glish)?(?:$|[._\[])", path)
        return words > 1, len(set(texts)) > 1, bool(named), bool(english), words

    def as_image(path: str) -> tuple[bool, int, bool, int]:
        first, last = str(found[path][0]), plain(steps(path)[-1])
        rank = [*RESULTS.image_names, last].index(last)
        return names_picture(first), -rank, " " not in first, len(set(found[path]))

    caption = max(found, key=as_caption)
    return max((path for path in found if path != caption), key=as_image, default=caption), caption


def layout_error(
    records: Iterable[object],
    fault: str,
    role: FileRole,
    options: ReadOptions,
    missing: str,
    image_is_known: bool,
) -> UnknownLayout:
    """`missing` is the user's key that the file lacks, if that is the fault."""
    found: Samples = {}
    for record in islice(records, SAMPLE):
        for path, value in _leaves(record):
            found.setdefault(path, []).append(value)
    flags: list[str] = []
    if len(found) > (0 if image_is_known or missing else 1):
        image, caption = _likeliest(found, role)
        shown = [path for path in found if isinstance(found[path][0], str) or path == image]
        shown = sorted(shown, key=lambda path: path not in (image, caption))[:MAX_LISTED]
        fault += ". These keys hold text:"
        fault += "".join(f"\n  {path:.80}: {found[path][0]!r:.60}" for path in shown)
        right = [
            None if key == missing else key for key in (options.image_key, options.caption_key)
        ]
        flags = [] if image_is_known else ["--image-key", right[0] or image]
        flags += ["--caption-key", right[1] or caption]
    kind = MissingKey if missing else UnknownLayout
    return kind(fault, flags, "Name the keys of the image and of the captions, as in", missing)
