"""Build typed settings from YAML or JSON values. A wrong key or type is an error that names the key."""

import json
from dataclasses import is_dataclass
from functools import cache
from types import NoneType
from typing import Any, cast, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError

from captioning.base.errors import CaptioningError, suggestion


def load_settings[T](kind: type[T], values: object, where: str, file: str = "params.yaml") -> T:
    """Build `kind` from the `values` found at the dotted key `where`."""
    try:
        # Strict mode builds dataclasses from JSON objects, but not from Python dicts.
        text = json.dumps(values, default=str)
        settings: T = _adapter(cast(Any, kind)).validate_json(text, strict=True, extra="forbid")
        return settings
    except ValidationError as error:
        faults = [f"{file}: {_describe(kind, where, fault)}" for fault in error.errors()]
        raise CaptioningError("\n".join(faults)) from None


def without_defaults(kind: Any, values: object, where: str) -> Any:
    """Check `values` as settings of type `kind`, and return those that differ from the defaults."""
    settings = load_settings(kind, values, where)
    return _adapter(kind).dump_python(settings, mode="json", exclude_defaults=True)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _describe(kind: Any, where: str, fault: Any) -> str:
    key = ".".join(str(part) for part in (where, *fault["loc"]) if part != "")
    key = key or "the whole file"
    if fault["type"] == "unexpected_keyword_argument":
        for part in fault["loc"][:-1]:
            kind = get_type_hints(kind)[part] if is_dataclass(kind) else get_args(kind)[-1]
            if NoneType in get_args(kind):  # an optional section, such as `train.compose`
                kind = get_args(kind)[0]
        return f"{key} is not a setting{suggestion(fault['loc'][-1], get_type_hints(kind))}"
    if fault["type"] == "value_error":
        return f"{key}: {fault['ctx']['error']}"
    if fault["type"] == "missing":
        return f"{key} is missing"
    return f"{key} is {json.dumps(fault['input'])}: {fault['msg'][0].lower()}{fault['msg'][1:]}"
