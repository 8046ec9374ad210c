"""Read users' text, JSON and YAML files as UTF-8, with errors that name the file and the line."""

import json
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from captioning.base.errors import CaptioningError, require

MAX_BYTES = 2**30


def read_text(path: Path) -> str:
    try:
        require(path.stat().st_size <= MAX_BYTES, f"{path} is larger than the limit of 1 GiB")
        return decode_text(path.read_bytes(), path)
    except OSError as error:
        raise CaptioningError(f"cannot read {path}: {error.strerror}") from None


def decode_text(data: bytes, path: Path | str) -> str:
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CaptioningError(f"{path}, line {line}: not UTF-8 text; save it as UTF-8") from None


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Return (line number, stripped line) for each line that is not blank."""
    lines = enumerate(read_text(path).split("\n"), 1)  # `splitlines` would also break at U+2028
    return [(number, line.strip()) for number, line in lines if line.strip()]


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


class RepeatedKeys:
    """An `object_pairs_hook` that detects a JSON key with two different values.

    Python's parser would silently keep the last value.
    """

    def __init__(self) -> None:
        self.fault = ""

    def __call__(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        values = dict(pairs)
        if len(values) < len(pairs) and not self.fault:
            for key, value in pairs:
                if value is not values[key] and value != values[key]:
                    self.fault = (
                        f"the key {key!r:.80} appears twice in one object, with {value!r:.60} and "
                        f"with {values[key]!r:.60}. Keep one, or give several captions as a list"
                    )
                    break
        return values

    def require_none(self, place: object) -> None:
        require(not self.fault, f"{place}: {self.fault}")


def parse_json(
    text: str, path: Path, first_line: int = 1, repeats: RepeatedKeys | None = None
) -> Any:
    try:
        return json.loads(text, object_pairs_hook=repeats)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise CaptioningError(f"{path}, line {line}: not JSON ({error.msg})") from None
    except (RecursionError, ValueError) as error:
        raise CaptioningError(f"{path}: not usable JSON ({error})") from None


def read_yaml(path: Path) -> Any:
    try:
        return YAML(typ="safe").load(read_text(path))  # YAML 1.2, as DVC reads it
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise CaptioningError(f"{place}: not YAML ({getattr(error, 'problem', error)})") from None
