"""A workspace's stages in this process, which is many times quicker than through DVC."""

from contextlib import chdir
from importlib import import_module

import pytest

from captioning.base import devices
from captioning.base.plugins import importing_from
from captioning.base.precision import using_precision
from captioning.base.textfiles import read_yaml
from captioning.composers.rewriting import evidence_training
from captioning.experiment.params import check_params
from captioning.experiment.plan import Plan
from captioning.store.layout import PARAMS
from captioning.workspace.doctor import check_needs
from captioning.workspace.planning import refresh_plan
from captioning.workspace.stage_settings import write_settings
from stages.common import Context


def run_stages(folder, last="report", first="settings", params=None, rough=False):
    """The kinds of stage from `first` to `last`, in the order of dvc.yaml.

    `rough` also cuts the one training whose length is no setting, for tests that read no score.
    """
    kinds = list(read_yaml(folder / "dvc.yaml")["stages"])
    with pytest.MonkeyPatch.context() as patch, chdir(folder), importing_from(folder):
        patch.setattr(devices, "keep_freed_memory", lambda: None)
        if rough:
            patch.setattr(evidence_training, "CLASSIFIER_STEPS", 20)
        params = params or read_yaml(PARAMS)
        checked, plan = check_params(params), Plan(params)
        if first == "settings":
            check_needs(checked, plan)
        refresh_plan(params)
        write_settings(plan)
        for kind in kinds[kinds.index(first) : kinds.index(last) + 1]:
            for planned in plan.of_kind(kind):
                stage = Context(plan, planned.name)
                with using_precision(stage.settings.get("precision")):
                    import_module(f"stages.{kind}").main(stage, *planned.arguments.values())
