"""Writing params.yaml with its comments, so that DVC can read it back."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import RoundTripRepresenter


class _Quoting(RoundTripRepresenter):
    def quoted(self, text: str) -> Any:
        """ruamel writes `{model: hf-hub:NAME}`, which its own C parser, and so DVC, refuses."""
        style = '"' if ":" in text or "?" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Quoting.add_representer(str, _Quoting.quoted)


def write_params(path: Path, params: Any) -> None:
    yaml = YAML()
    yaml.Representer, yaml.width = _Quoting, 100
    yaml.dump(params, path)
