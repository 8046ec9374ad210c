"""Dotted paths into a record, as `--image-key` and `--caption-key` take them."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from captioning.base.errors import NeedsOptions
from captioning.base.names import names_picture
from captioning.datasets.columns import holds_captions, is_prediction, plain, rank_as_name
from captioning.datasets.rows import NotCaptions, Reading, ReadOptions

SAMPLE = 50  # records whose keys are listed
LISTED = 40
MAX_DEPTH = 8


class UnknownLayout(NotCaptions, NeedsOptions):
    """The file has records, and it is not known where their images or captions are."""


class MissingKey(UnknownLayout):
    """The file lacks the key that was given, which is `wrong`."""


@lru_cache(256)
def steps(path: str) -> tuple[str, ...]:
    """`regions[].phrase` is `regions.phrase`, and `choices[0]` is `choices.0`."""
    dotted = re.sub(r"\[(\d+)\]", r".\1", re.sub(r"\[\*?\]", "", path.strip()))
    return tuple(step for step in dotted.removeprefix("$.").split(".") if step)


def _walk(value: object, path: Sequence[str]) -> Iterator[object]:
    if path and isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):  # as in a table's cell
            value = json.loads(value)
    if isinstance(value, list | tuple):
        if path and path[0].isdecimal():
            value, path = value[int(path[0]) :][:1], path[1:]
        for item in value:
            yield from _walk(item, path)
    elif not path:
        yield value
    elif isinstance(value, dict):
        for count in range(1, len(path) + 1):  # a key may have dots of its own
            name = ".".join(path[:count])
            alike = (key for key in value if str(key).strip().lower() == name.lower())
            if (key := name if name in value else next(alike, None)) is not None:
                yield from _walk(value[key], path[count:])


def values_at(record: object, path: str) -> list[object]:
    """All that the path leads to. It goes through every item of a list, unless it numbers one."""
    if isinstance(record, dict) and path in record:
        return list(_walk(record[path], ()))
    return list(_walk(record, steps(path)))


def _leaves(value: object, path: str = "", depth: int = 0) -> Iterator[tuple[str, str | int]]:
    if isinstance(value, dict) and depth < MAX_DEPTH:
        for key, inner in value.items():
            yield from _leaves(inner, f"{path}.{key}" if path else str(key), depth + 1)
    elif isinstance(value, list | tuple) and depth < MAX_DEPTH:
        for item in value[:3]:
            yield from _leaves(item, f"{path}[]" if isinstance(item, dict) else path, depth + 1)
    elif path and isinstance(value, str | int) and not isinstance(value, bool) and value != "":
        yield path, value


def _likeliest(found: dict[str, list[str | int]], reading: Reading) -> tuple[str, str]:
    """A guess at the image's key and the caption's, for a message. It is never acted on."""

    def as_caption(path: str) -> tuple[float, ...]:
        texts, last = [v for v in found[path] if isinstance(v, str)], plain(steps(path)[-1])
        words = sum(len(text.split()) for text in texts) / len(found[path])
        named = is_prediction(last) if reading is Reading.RESULTS else holds_captions(last)
        english = re.search(r"(?i)(?:^|[._])en(?:glish)?(?:$|[._\[])", path) is not None
        return words > 1, len(set(texts)) > 1, named, english, words

    def as_image(path: str) -> tuple[bool, int, bool, int]:
        first = str(found[path][0])
        rank = rank_as_name(plain(steps(path)[-1]))
        return names_picture(first), -rank, " " not in first, len(set(found[path]))

    caption = max(found, key=as_caption)
    others = (path for path in found if path != caption)
    return max(others, key=as_image, default=caption), caption


def unknown_layout(
    records: Iterable[object],
    fault: str,
    reading: Reading,
    options: ReadOptions,
    missing: str = "",
    keyed_by_image: bool = False,
) -> NotCaptions:
    """An error that lists the keys that hold text, and ends in options to copy."""
    found: dict[str, list[str | int]] = {}
    for record, _ in zip(records, range(SAMPLE), strict=False):
        for path, value in _leaves(record):
            if steps(path):
                found.setdefault(path, []).append(value)
    flags: list[str] = []
    if len(found) > (0 if keyed_by_image or missing else 1):
        image, caption = _likeliest(found, reading)
        shown = [p for p in found if isinstance(found[p][0], str) or p == image]
        shown = sorted(shown, key=lambda path: path not in (image, caption))[:LISTED]
        fault += ". These keys hold text:"
        fault += "".join(f"\n  {path:.80}: {found[path][0]!r:.60}" for path in shown)
        for flag, given, guess in (
            ("--image-key", options.image_key, image),
            ("--caption-key", options.caption_key, caption),
        ):
            flags += [flag, given if given and given != missing else guess]
        flags = flags[2:] if keyed_by_image else flags
    kind = MissingKey if missing else UnknownLayout
    return kind(fault, flags, "Name the image's key and the caption's, as in", missing)


def require_keys(
    records: Sequence[object], place: str, reading: Reading, options: ReadOptions
) -> None:
    """Each key that was given must lead somewhere, in some record."""
    for key in filter(None, (options.caption_key, options.image_key)):
        if not any(values_at(record, key) for record in records):
            raise unknown_layout(records, f"{place} has no key {key}", reading, options, key)
