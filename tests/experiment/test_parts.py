"""Parts declare what they are, and no other code knows them by name."""

import ast
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import ROOT
from processes import call
from running import run_stages
from workspaces import TINY, edit, ran, write_own

import captioning
from captioning.base.errors import CaptioningError
from captioning.base.textfiles import read_json, read_yaml
from captioning.evaluation.registry import METRICS
from captioning.experiment.openness import openness, parts_of
from captioning.experiment.params import check_params
from captioning.experiment.plan import Plan
from captioning.exported.writing import export
from captioning.language.backends.registry import PARSERS
from captioning.store.layout import SplitFiles
from captioning.systems.registry import RERANKERS, SEARCHES
from captioning.vision.embedders.registry import EMBEDDERS
from captioning.vision.extractors.registry import EXTRACTORS, RegionsConfig
from captioning.workspace.creation import init
from captioning.workspace.doctor import Doctor
from captioning.workspace.params_file import set_keys

REGISTRIES = (EXTRACTORS, EMBEDDERS, PARSERS, SEARCHES, RERANKERS, METRICS)
PART_FILES = {
    ROOT / f"{code.partition(':')[0].replace('.', '/')}.py"
    for registry in REGISTRIES
    for code in registry.values()
}
# These words also name retrievers, helper stages, a kind of data set or a source of word vectors.
# For them, the test must mention the setting that chooses a part.
SHARED_NAMES = {"grid", "embed", "vse", "own", "spacy"}
CHOOSES_A_PART = re.compile(r"[.\"']backend|rerank\b|\.parse\b")
READS_SECTION = re.compile(r"[\w.\[\]']*(regions|embed)(?:'])?(?:\.get\('|\['|\.)(\w+)(?:'.*)?")
NAMES = {name for registry in REGISTRIES for name in registry}
SECTIONS = {*EXTRACTORS, *EMBEDDERS}


def name_tests(source):
    """Each comparison with a part's name, and each read of a built-in part's settings."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare | ast.MatchValue):
            sides = [node.left, *node.comparators] if hasattr(node, "left") else [node.value]
            items = (item for side in sides for item in getattr(side, "elts", [side]))
            named = NAMES & {item.value for item in items if isinstance(item, ast.Constant)}
            if named - SHARED_NAMES or (named and CHOOSES_A_PART.search(ast.unparse(node))):
                yield ast.unparse(node)
        elif isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
            read = READS_SECTION.fullmatch(ast.unparse(node))
            if read and read[2] in SECTIONS:
                yield ast.unparse(node)


@pytest.mark.parametrize(
    "line",
    [
        'config.backend == "grid"',
        'name in ("open_clip", "dual")',
        '"spice" in metrics',
        "params.regions.grid",
        'params["embed"]["hub"]',
    ],
)
def test_the_scan_finds_a_test_by_name(line):
    assert list(name_tests(line))


def test_no_file_tests_for_a_part_by_name():
    files = {
        file for top in ("captioning", "stages", "flows") for file in (ROOT / top).rglob("*.py")
    }
    found = {str(file): [*name_tests(file.read_text())] for file in files - PART_FILES}
    assert not {file: tests for file, tests in found.items() if tests}


def test_the_plan_reads_every_declaration_without_torch():
    script = (
        "import sys, pkgutil, captioning\n"
        f"for code in {[code for each in REGISTRIES for code in each.values()]}:\n"
        "    pkgutil.resolve_name(code)\n"
        "import captioning.experiment.plan, examples.colour_grid\n"
        "print('torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == "False\n", done.stderr


class Undeclared(captioning.Extractor):
    programs = ("no-such-program",)

    def __call__(self, images):
        return [captioning.Regions(np.ones((2, 3)), np.ones((1, 4)), np.zeros(2)) for _ in images]


class Incomplete(captioning.Extractor):
    pass


class MeanColour(captioning.Embedder):
    closed = False

    def images(self, images):
        return torch.tensor(np.array([np.mean(image, (0, 1)) for image in images]))


def profile(changes):
    values = read_yaml(ROOT / "captioning/profiles/flickr8k.yaml")
    updown = {"updown": {"architecture": "updown", "systems": {"updown": {}}}}
    set_keys(values, TINY | {"models": updown} | changes)
    return values


@pytest.mark.parametrize(
    ("changes", "is_open"),
    [
        ({"regions.backend": "examples.colour_grid:ColourGrid"}, False),
        ({"regions.backend": f"{__name__}:Undeclared"}, None),
        (
            {
                "regions.backend": f"{__name__}:Undeclared",
                "evaluate.declared": {f"{__name__}:Undeclared": "open"},
            },
            True,
        ),
    ],
)
def test_an_extractor_that_declares_nothing_is_unknown(changes, is_open):
    condition = Plan(profile(changes)).conditions[0]
    assert openness(list(parts_of(condition, "updown")))["open"] is is_open


@pytest.mark.parametrize(
    ("backend", "options", "message"),
    [
        (
            "examples.colour_grid:ColourGrid",
            {"bin": 2},
            "regions.options.bin is not a setting; did",
        ),
        ("examples.colour_grid:ColourGrid", {"bins": 0}, "regions.options: cells and bins must"),
        ("examples.gru:Gru", {}, "must subclass captioning.Extractor"),
        (f"{__name__}:Incomplete", {}, "must define __call__"),
        ("nowhere:Mine", {}, "there is no nowhere.py"),
    ],
)
def test_a_faulty_plugin_is_named_before_any_work(backend, options, message):
    with pytest.raises(CaptioningError, match=message):
        check_params(profile({"regions.backend": backend, "regions.options": options}))


def test_a_missing_program_and_wrong_shapes_are_named():
    values = profile({"regions.backend": f"{__name__}:Undeclared"})
    with pytest.raises(CaptioningError, match="Undeclared needs no-such-program on the PATH"):
        Doctor(check_params(values), Plan(values), {}).regions()
    with pytest.raises(CaptioningError, match=r"not the shapes \[\(2, 3\), \(1, 4\), \(2,\)\]"):
        RegionsConfig(f"{__name__}:Undeclared").part.extract([None])


def workspace(top, changes):
    data, work = write_own(top / "own", 40).parent, top / "work"
    small = {"vocabulary.min_count": 1, "evaluate.metrics": ["diversity"], "report.gallery": 1}
    init(work, "flickr8k", data, changes=TINY | small)
    (work / "mine").mkdir()
    shutil.copy(ROOT / "examples/colour_grid.py", work / "mine")
    regions = {"backend": "mine.colour_grid:ColourGrid", "options": {"bins": 2}}
    edit(work, {"regions": regions, "prototypes.retriever": "vse"} | changes)
    return work


def assert_the_export_repeats_the_pipeline(work, system):
    out = work.parent / "export"
    export(work, system, out)
    shutil.rmtree(work / "mine")
    with pytest.raises(CaptioningError, match=r"mine\.colour_grid:ColourGrid.*--trust-code"):
        captioning.load(out)
    said = read_json(work / SplitFiles("standard").captions(system, system))
    folder = work.parent / "own"
    pictures = [next(folder.rglob(Path(str(each["image_id"])).name)) for each in said]
    assert captioning.load(out, trust_code=True).caption(pictures) == [e["caption"] for e in said]


UPDOWN = {"updown": {"architecture": "updown", "systems": {"updown": {"beam": 2}}}}


@pytest.mark.pipeline
@pytest.mark.exhaustive
def test_dvc_extracts_again_after_an_edit_to_an_extractor_outside_the_library(tmp_path):
    work = workspace(tmp_path, {"models": UPDOWN})
    call(work, sys.executable, "-m", "captioning", "update", ".")
    checked = call(work, sys.executable, "-m", "captioning", "doctor")
    assert "mine.colour_grid:ColourGrid gives 9 regions of 8 values" in checked
    assert "regions@base" in ran(call(work, "dvc", "repro", "regions@base"))

    before = (work / "params.yaml").read_text()
    edit(work, {"regions.options.bins": 3})
    status = json.loads(call(work, "dvc", "status", "--json", "regions@base"))
    assert "regions.options" in str(status["regions@base"])
    (work / "params.yaml").write_text(before)

    code, shard = work / "mine/colour_grid.py", work / "artifacts/regions/00000.arrow"
    source, features = code.read_text(), shard.read_bytes()
    code.write_text(source.replace("np.sqrt(each)", "np.cbrt(each)"))
    assert "regions@base" in ran(call(work, "dvc", "repro", "regions@base"))
    assert shard.read_bytes() != features  # and so they did not come from the cache


@pytest.mark.slow
def test_an_extractor_outside_the_library_runs_through_everything(tmp_path):
    work = workspace(tmp_path, {"models": UPDOWN})
    run_stages(work)
    assert "Regions: colour histograms." in (work / "reports/own/README.md").read_text()
    assert "Open? closed" in (work / "reports/own/scores.md").read_text()
    assert_the_export_repeats_the_pipeline(work, "updown")


@pytest.mark.slow
def test_an_embedder_outside_the_library_retrieves_prototypes(tmp_path):
    analogy = {"analogy": {"architecture": "analogy", "systems": {"analogy": {"beam": 2}}}}
    embed = {"backend": f"{__name__}:MeanColour"}
    work = workspace(tmp_path, {"models": analogy, "embed": embed, "prototypes.retriever": "embed"})
    run_stages(work)
    assert f"open: prototypes by {__name__}:MeanColour" in re.sub(
        r"\\", "", (work / "reports/own/scores.md").read_text()
    )
    assert_the_export_repeats_the_pipeline(work, "analogy")
