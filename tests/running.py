"""A workspace's stages in this process, which is many times quicker than through DVC."""

from contextlib import chdir
from importlib import import_module
from itertools import product

import pytest

from captioning import devices
from captioning.layout import PARAMS, SplitFiles
from captioning.textfiles import read_json, read_yaml
from stages import common
from stages.planned import leave_empty


def run_stages(folder, last="report"):
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setattr(devices, "keep_freed_memory", lambda: None)
        common.params.cache_clear()
        params = read_yaml(PARAMS)
        for name, stage in read_yaml(folder / "dvc.yaml")["stages"].items():
            for cell in product(*(params[f"{axis}s"] for axis in stage.get("matrix", ()))):
                split, model, *_ = *cell, "", ""
                if "planned" in stage["cmd"] and not read_json(
                    SplitFiles(split).fingerprint(model, name)
                ):
                    leave_empty(name, split, model)
                else:
                    import_module(f"stages.{name}").main(*cell)
            if name == last:
                break
        common.params.cache_clear()
