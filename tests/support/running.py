"""A workspace's stages in this process, which is many times quicker than through DVC."""

from contextlib import chdir
from functools import partial
from importlib import import_module
from itertools import product

import pytest

from captioning.base import devices
from captioning.base.outside import importing_from
from captioning.base.precision import using_precision
from captioning.base.textfiles import read_yaml
from captioning.experiment.idle import is_idle, leave_empty
from captioning.store.layout import PARAMS
from stages import common, variants


def _rerun(mains, stage, split, *model):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(common, "_rerun", [split])
        common.params.cache_clear()
        with using_precision(common.chosen_precision()):
            mains[stage](split, *model)
    common.params.cache_clear()


def run_stages(folder, last="report", first="settings"):
    """With the checkout's code, not the workspace's copy."""
    stages = read_yaml(folder / "dvc.yaml")["stages"]
    names = list(stages)[list(stages).index(first) : list(stages).index(last) + 1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(devices, "keep_freed_memory", lambda: None)
        mains = {name: import_module(f"stages.{name}").main for name in stages}
        patch.setattr(variants, "run_script", partial(_rerun, mains))
        precision = read_yaml(folder / PARAMS).get("precision")
        with chdir(folder), importing_from(folder), using_precision(precision):
            common.params.cache_clear()
            params = read_yaml(PARAMS)
            for name in names:
                axes = stages[name].get("matrix", ())
                for cell in product(*(params[f"{axis}s"] for axis in axes)):
                    if "unless_idle" in stages[name]["cmd"] and is_idle(name, *cell):
                        leave_empty(name, *cell)
                    else:
                        mains[name](*cell)
            common.params.cache_clear()
