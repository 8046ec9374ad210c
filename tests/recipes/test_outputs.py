"""Each recipe's output at a fixed seed is the one in `recorded.json`.

A workspace reruns a stage when its version in `captioning/workspace/recipes.json` rises, and not
when its code changes. So a change that alters a result must raise the version. Then record it:

    CAPTIONING_RECORD=1 pytest tests/recipes/test_outputs.py

That rewrites only the recipes that differ.
"""

import json
import os
import re
from pathlib import Path

import pytest
from summaries import agrees, rounded
from tiny import run_recipes

from captioning.models.registry import ARCHITECTURES
from captioning.workspace import release

RECORDED = Path(__file__).with_name("recorded.json")
RECIPES = list(json.loads(release.RECIPES.read_text()))
CHANGED = """The result of {recipe} has changed:
{differences}
If you did not mean that, it is a bug. If you did, raise the version of {recipe} in
{declared}, so that workspaces run it again, and record the new values:
    CAPTIONING_RECORD=1 pytest tests/recipes/test_outputs.py
A recipe that changed only because its input did can keep its version."""


def recorded():
    return json.loads(RECORDED.read_text())


def record(recipe, values):
    every = recorded() | {recipe: {key: rounded(value) for key, value in values.items()}}
    text = json.dumps(every, indent=1)
    RECORDED.write_text(re.sub(r"\[[^]]*]", lambda m: json.dumps(json.loads(m[0])), text) + "\n")


def differences(found, expected):
    return [
        f"  {key}: {rounded(found.get(key))}, and it was {expected.get(key)}"
        for key in expected | found
        if not agrees(found.get(key), expected.get(key))
    ]


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    return run_recipes(tmp_path_factory.mktemp("recipes") / "work")


@pytest.mark.slow
@pytest.mark.xdist_group("recipes")
@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_gives_its_recorded_result(outputs, recipe):
    assert outputs.get(recipe), f"{recipe} has no guard: run it in tests/recipes/tiny.py"
    found = outputs[recipe]
    if os.environ.get("CAPTIONING_RECORD") == "1" and differences(
        found, recorded().get(recipe, {})
    ):
        record(recipe, found)
    if changed := differences(found, recorded().get(recipe, {})):
        message = CHANGED.format(
            recipe=recipe, differences="\n".join(changed), declared="recipes.json"
        )
        pytest.fail(message, pytrace=False)


def test_every_recipe_has_a_guard():
    assert {recipe for recipe, values in recorded().items() if values} == set(RECIPES)


def test_every_architecture_has_a_recipe():
    models = {recipe for recipe in RECIPES if recipe.startswith("models.")}
    assert models == {f"models.{name}" for name in (*ARCHITECTURES, "plugin")}
