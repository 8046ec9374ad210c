"""The profiles that `captioning init` starts from. Each asks one question."""

from pathlib import Path
from typing import Any

from captioning.workspace.params_file import load_params

PROFILES = Path(__file__).parents[1] / "profiles"


def load_profile(name: str) -> Any:
    """One named as `flickr8k_papers` has only the sections in which it differs from `flickr8k`.

    A split that it only names is the first profile's.
    """
    params = load_params(PROFILES / f"{name.partition('_')[0]}.yaml")
    if "_" in name:
        splits = params["splits"]
        params.update(load_params(PROFILES / f"{name}.yaml"))
        for split, own in params["splits"].items():
            params["splits"][split] = own or splits[split]
        for section in ("splits", "models"):  # the comments there are about the first profile's
            params.ca.items.pop(section, None)
    return params


def related_models(name: str) -> list[Any]:
    """The `models` of every profile for the same data, and last this one's own."""
    others = sorted(path.stem for path in PROFILES.glob(f"{name}_*.yaml"))
    return [load_profile(each)["models"] for each in (*others, name)]
