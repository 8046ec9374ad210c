"""Writing params.yaml with its comments, so that DVC can read it back."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import RoundTripRepresenter

from captioning.base.files import atomic
from captioning.base.textfiles import read_text, read_yaml


class _Quoting(RoundTripRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        """`dvc exp run -S` loses a change to a key that an anchor shares, or makes it everywhere."""
        return True

    def quoted(self, text: str) -> Any:
        """ruamel writes `{model: hf-hub:NAME}`, which its own C parser, and so DVC, refuses."""
        style = '"' if ":" in text or "?" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Quoting.add_representer(str, _Quoting.quoted)


def write_params(path: Path, params: Any) -> None:
    yaml = YAML()
    yaml.Representer, yaml.width = _Quoting, 100
    with atomic(path) as scratch:
        yaml.dump(params, scratch)


def set_keys(params: Any, changes: Mapping[str, Any]) -> None:
    """Each key is dotted, as in `train.epochs`. A section that is missing is added."""
    for key, value in changes.items():
        *parents, last = key.split(".")
        section = params
        for name in parents:
            section = section.setdefault(name, {})
        section[last] = deepcopy(value)


def load_params(path: Path) -> Any:
    """With its comments and its order, to be written back."""
    read_yaml(path)  # which names the line of any fault
    return YAML().load(read_text(path))


def edit_params(path: Path, changes: Mapping[str, Any]) -> None:
    params = load_params(path)
    set_keys(params, changes)
    write_params(path, params)
