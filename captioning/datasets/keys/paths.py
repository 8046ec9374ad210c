"""Dotted paths into a record, as `--image-key` and `--caption-key` take them."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache


@lru_cache(256)
def steps(path: str) -> tuple[str, ...]:
    """Split a path into its steps: `choices[0].text` gives `choices`, `0` and `text`."""
    dotted = re.sub(r"\[(\d+)\]", r".\1", re.sub(r"\[\*?\]", "", path.strip()))
    return tuple(step for step in dotted.removeprefix("$.").split(".") if step)


def _walk(value: object, path: Sequence[str]) -> Iterator[object]:
    if path and isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):  # a table's cell may hold JSON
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
    """Every value at a path. The path enters each item of a list, unless it gives an index."""
    if isinstance(record, dict) and path in record:
        return list(_walk(record[path], ()))
    return list(_walk(record, steps(path)))
