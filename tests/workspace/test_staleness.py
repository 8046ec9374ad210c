"""A change of result, and no other, changes a stage's fingerprint."""

import shutil

import pytest
from conftest import ROOT

from captioning.base.sources import reach
from captioning.base.textfiles import read_yaml
from captioning.models.registry import ARCHITECTURES
from captioning.workspace.meaning import meaning
from captioning.workspace.recipes import Recipes

SOURCE = '''"""A docstring."""
from torch import relu as act
from captioning.store.weights import read_weights

def f(x, parts):
    advice = "try again"
    require(parts.setdefault(x, 1), f"no {x}: {advice}")
    log.warning("odd")
    if x < 0:
        raise CaptioningError("negative")
    return [act(x) * 0.5 for _ in tqdm(range(3), "steps", unit="step")], "name"
'''


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("A docstring.", "Another.", True),
        ("def f", "# A note\n\n\ndef f", True),
        ("try again", "give up", True),
        ("no {x}", "{x!r} is missing", True),
        ('log.warning("odd")', 'print("odd"); log.info("very")', True),
        ("negative", "below zero", True),
        ('"steps"', '"rounds"', True),
        ("store.weights", "elsewhere", True),
        ("(x, parts)", "(\n    x,\n    parts,\n)", True),
        ("0.5", "0.6", False),
        ('log.warning("odd")', "log.add_(1)", False),
        ("relu as", "tanh as", False),
        ("from torch", "from other", False),
        ("import read_weights", "import write_weights as read_weights", False),
        ("setdefault(x, 1)", "setdefault(x, True)", False),
        ("x < 0", "x <= 0", False),
        ("range(3)", "range(4)", False),
        ('"name"', '"other"', False),
    ],
)
def test_meaning_ignores_words_and_places_but_no_computation(tmp_path, old, new, same):
    assert old in SOURCE
    (tmp_path / "a.py").write_text(SOURCE)
    (tmp_path / "b.py").write_text(SOURCE.replace(old, new))
    assert (meaning([tmp_path / "a.py"]) == meaning([tmp_path / "b.py"])) == same


def test_the_source_of_an_import_counts_where_two_files_have_the_name(tmp_path):
    def of(module):
        for name, text in {
            "a": "N = 1",
            "b": "N = 2",
            "c": f"from captioning.{module} import N",
        }.items():
            (tmp_path / f"{name}.py").write_text(text)
        return meaning(list(tmp_path.iterdir()))

    assert of("a") == of("moved.a") != of("b")


def test_every_recipes_code_is_declared():
    assert not Recipes(ROOT).undeclared(), (
        "if a result has changed, raise the version in recipes.json; then run `make recipes`"
    )


@pytest.fixture
def copy(tmp_path):
    for name in ("captioning", "stages"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("*.pyc"))
    Recipes(tmp_path).declare()
    return tmp_path


def change(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        ("models/analogy.py", "min=1", "min=2", "models.analogy models.analogy_transformer"),
        ("vision/grid.py", "len(row), -1", "len(row), -2", "stages.regions"),
        ("vision/small_detector.yaml", "MODEL:", "SEED: 1\nMODEL:", "stages.detector"),
        ("training/trainer.py", "0.999", "0.99", "stages.prior stages.train stages.self_critical"),
        ("systems/rerankers/by_vse.py", "return self", "return -self", ""),
        ("systems/registry.py", "RERANKERS = {", 'RERANKERS = {"mine": "a:B",', ""),
    ],
)
def test_a_real_edit_makes_its_own_recipes_stale(copy, file, old, new, stale):
    change(copy / "captioning" / file, old, new)
    recipes = Recipes(copy)
    assert recipes.undeclared() == stale.split()
    assert all(isinstance(recipes.mark(name)[name], str) for name in stale.split())


def test_another_class_of_the_same_file_is_another_recipe(copy, monkeypatch):
    monkeypatch.setitem(ARCHITECTURES, "analogy", "captioning.models.analogy:Editor")
    assert Recipes(copy).undeclared() == ["models.analogy"]


def test_a_new_version_is_a_new_fingerprint_and_newly_declared_code_is_none(copy):
    before = Recipes(copy).mark("stages.regions")
    change(copy / "captioning/vision/grid.py", "len(row), -1", "len(row), -2")
    Recipes(copy).declare()
    assert Recipes(copy).mark("stages.regions") == before
    change(copy / "captioning/workspace/recipes.json", '"version": ', '"version": 1')
    assert Recipes(copy).mark("stages.regions") != before


def test_a_stage_depends_on_the_code_that_it_imports_and_no_other():
    code = {file.relative_to(ROOT).as_posix() for file in reach("stages.splits", ROOT)}
    assert {"captioning/benchmark/concepts.py", "captioning/benchmark/concepts.yaml"} < code
    assert not any("models/" in name for name in code)
    stages = read_yaml(ROOT / "dvc.yaml")["stages"]
    for name in stages.keys() - {
        "settings",
        "watch",
        "outside",
    }:  # whose code is in its split's file
        assert any(path.endswith(f"/{name}.json") for path in stages[name]["deps"])


def test_few_files_lie_loose():
    assert len(list(ROOT.glob("captioning/*.py"))) <= 8
