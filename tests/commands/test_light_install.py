"""The wheel in a bare environment: its declared dependencies, and no spaCy model, Java or torch."""

import json
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib.metadata import Distribution, distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import captioning
from captioning import CaptioningError
from captioning.evaluation import needs
from captioning.evaluation.config import EvaluateConfig
from captioning.language.parsers import ParseConfig

ROOT = Path(__file__).parents[2]


def link_dependencies(package, site, done):
    """From this environment, in place of a download."""
    for needed in map(Requirement, package.requires or ()):
        if needed.name in done or (needed.marker and not needed.marker.evaluate({"extra": ""})):
            continue
        done.add(needed.name)
        found = distribution(needed.name)
        for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            if not (site / top).is_symlink():
                (site / top).symlink_to(found.locate_file(top))
        link_dependencies(found, site, done)


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    home = tmp_path_factory.mktemp("bare")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", home]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    venv.create(home / "env", symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": home / "env"}))
    with zipfile.ZipFile(next(home.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    link_dependencies(Distribution.at(next(site.glob("captioning-*.dist-info"))), site, set())
    instances = {
        "images": [{"id": 1}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [],
    }
    files = {"r": {1: ["a black cat", "a dog"]}, "captions": {1: ["a dog"]}, "instances": instances}
    for name, value in files.items():
        (home / f"{name}.json").write_text(json.dumps(value))

    def run(*arguments):
        command = [home / "env/bin/python", "-m", "captioning", *arguments]
        variables = {"PATH": "", "CAPTIONING_CACHE": str(home / "cache")}
        return subprocess.run(command, cwd=home, env=variables, capture_output=True, text=True)

    return run


@pytest.mark.slow
@pytest.mark.xdist_group("bare")
def test_what_needs_neither_runs(bare):
    assert bare("--version").stdout == f"captioning {captioning.__version__}\n"
    assert json.loads(bare("inspect", "captions.json", "--json").stdout)["images"] == 1
    done = bare(
        "score", "r.json", "--references=captions.json", "--metrics=diversity,chair", "--json"
    )
    found = json.loads(done.stdout or json.dumps(done.stderr))
    assert (found["Div-1"], found["CHAIRs"]) == (4 / 5, 1)


@pytest.mark.slow
@pytest.mark.xdist_group("bare")
def test_all_that_is_missing_is_one_message_before_any_file_is_read(bare):
    done = bare("score", "unread.json", "--references=unread.json", "--group=1", "--images=.")
    head, java, model, torch, rest = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "") and head.startswith("error: ")
    assert java.startswith("  bleu, meteor, rouge, cider need Java: ") and " install " in java
    assert model.endswith("env/bin/python -m spacy download en_core_web_md")
    assert torch.endswith('env/bin/python -m pip install ".[caption]"')
    assert rest.endswith("--metrics diversity")


@pytest.mark.slow
@pytest.mark.xdist_group("bare")
@pytest.mark.parametrize("command", [["pairs"], ["split", "--group=1"]])
def test_pairs_and_split_ask_for_the_parser_before_any_file_is_read(bare, command):
    done = bare(*command, "unread.json")
    assert done.returncode == 1
    assert done.stderr.endswith("env/bin/python -m spacy download en_core_web_md\n")


def test_a_new_java_is_enough_for_all_but_spice(monkeypatch):
    monkeypatch.setattr(needs, "java_version", lambda _: 17)
    needs.check_needs(EvaluateConfig(["cider"]), ParseConfig())
    with pytest.raises(CaptioningError, match=r"not 17: .*openjdk=11.*\n.* --metrics cider$"):
        needs.check_needs(EvaluateConfig(["cider", "spice"]), ParseConfig())


def test_scoring_imports_no_torch(tmp_path):
    (tmp_path / "r.json").write_text('{"1": ["a black cat"]}')
    arguments = ["score", "r.json", "--references=r.json", "--group=1", "--metrics=recall"]
    script = f"import sys, captioning.cli as c; c.main({arguments}); print('torch' in sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.endswith("False\n"), done.stderr
