"""The command starts without the heavy libraries, and says which extra has one that is missing."""

import subprocess
import sys
import tomllib

import pytest
from conftest import ROOT

from captioning.base.extras import EXTRAS

HEAVY = [*(module for modules in EXTRAS.values() for module in modules), "detectron2"]


def run_without(modules, *arguments):
    script = f"import sys; sys.modules.update(dict.fromkeys({modules})); import captioning.__main__"
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_help_imports_no_library():
    done = run_without(
        [*HEAVY, "numpy", "pyarrow", "pydantic", "spacy", "ruamel", "tqdm"], "--help"
    )
    assert all(name in done.stdout for name in "init inspect pairs export caption score".split())


@pytest.mark.slow
def test_scoring_and_inspecting_need_no_extra(tmp_path):
    references, results = tmp_path / "references.csv", tmp_path / "results.json"
    references.write_text("image,caption\na.jpg,A black cat sits\n")
    results.write_text('[{"image_id": "a.jpg", "caption": "a black cat"}]')
    assert "words: 4" in run_without(HEAVY, "inspect", references).stdout
    options = "--references", references, "--pairs", "black_cat", "--metrics", "rouge,recall"
    done = run_without(HEAVY, "score", results, *options, "--json")
    assert '"R@5": 1.0' in done.stdout, done.stderr


def test_init_update_and_a_readers_base_class_need_no_extra(tmp_path):
    assert run_without(HEAVY, "init", tmp_path, "--profile", "demo").returncode == 0
    assert "are up to date" in run_without(HEAVY, "update", tmp_path).stdout
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({HEAVY})); from captioning import Reader"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0


def test_a_missing_extra_is_named():
    done = run_without(HEAVY, "caption", "README.md", "--model", "none")
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert 'pip install ".[caption]"' in done.stderr
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert EXTRAS.keys() <= project["optional-dependencies"].keys()
