"""The examples' model and reader, from a workspace to an export, with no edit to the library."""

import shutil
import sqlite3
import sys
from contextlib import closing
from dataclasses import dataclass

import pytest
import torch
from conftest import ROOT
from running import run_stages
from small_weights import make_backbone, make_dual
from workspaces import TINY, edit

import captioning
from captioning import CaptioningError
from captioning.base.plugins import importing_from
from captioning.base.textfiles import read_json
from captioning.batches.packing import ImageBatch, pack
from captioning.cli import main
from captioning.datasets.location import PrepareConfig, ScenesConfig
from captioning.datasets.own import gather_own
from captioning.datasets.scenes import generate
from captioning.decoding.beam import BeamSearch
from captioning.exported.writing import export
from captioning.models.base import NetworkConfig
from captioning.models.registry import architecture
from captioning.store.layout import SplitFiles
from captioning.systems import registry
from captioning.systems.rerankers.base import Reranker
from captioning.systems.searches.base import SearchMethod
from captioning.training.resume import Resume
from captioning.workspace.creation import init

GRU = {
    "architecture": "mine.gru:GruWithFiles",
    "options": {"tied": True, "folders": ["data/given"]},
    "systems": {
        "modules": {},  # a name that the report would trace
        "gru_rl": {"self_critical": True, "plan": {}},
        "gru_short": {
            "beam": 4,
            "rerank": "short",
            "search": "backwards",
            "options": {"enabled": True},
        },
    },
}
READING = """
@dataclass(frozen=True)
class WithFolders(GruOptions):
    folders: tuple[str, ...] = ()

class GruWithFiles(Gru):
    Options = WithFolders

    def __init__(self, network, words, width, options):
        super().__init__(network, words, width, options)
        for name in (f"{options.folders[0]}/a.txt", "mine/own.yml"):
            open(name).close()
"""


class ByShortness(Reranker):
    title = "the shortest first"

    def scores(self, place, captions):
        return -torch.tensor(list(map(len, captions)))


@dataclass(frozen=True)
class BackwardsOptions:
    enabled: bool = False


class Backwards(SearchMethod):
    Options = BackwardsOptions

    def build(self, components):
        return (BackwardsBeam if self.options.enabled else BeamSearch)(components.model)


class BackwardsBeam(BeamSearch):
    def __call__(self, *given):
        beams = super().__call__(*given)
        return [[found._replace(words=found.words[::-1]) for found in beam] for beam in beams]


def on_one_workspace(test):
    return pytest.mark.slow(pytest.mark.xdist_group("plugin")(test))


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work, data = (tmp_path_factory.mktemp(name) for name in ("work", "data"))
    examples = generate(ScenesConfig(60, 1), data).examples
    with closing(sqlite3.connect(data / "captions.sqlite")) as database, database:
        database.execute("create table captions (picture, caption, part)")
        rows = [(e.file, text, e.part) for e in examples for text in e.captions]
        database.executemany("insert into captions values (?, ?, ?)", rows)
    init(work, "flickr8k")
    shutil.copytree(ROOT / "examples", work / "mine")
    (work / "data/given").mkdir()
    for name in ("data/given/a.txt", "mine/own.yml"):
        (work / name).touch()
    (work / "mine/gru.py").write_text((work / "mine/gru.py").read_text() + READING)
    changes = {
        "prepare": {"dataset": "mine.sqlite_reader:SqliteReader", "path": str(data)},
        "regions.grid": {"backbone": make_backbone(work / "data/vit"), "image_size": 32},
        "splits": {"standard": {"kind": "standard"}},
        "models": {"gru": GRU},
        "network.dropout": 0.2,
        "train.checkpoint_seconds": 0,
        "evaluate": {
            "metrics": ["cider", "clipscore", "mine.brevity:Brevity"],
            "encoder": make_dual(work / "data/dual", "Siglip", ["a", "cat", "dog"]),
        },
        "report.gallery": 1,
    }
    edit(work, TINY | changes)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(registry.RERANKERS, "short", f"{__name__}:ByShortness")
        patch.setitem(registry.SEARCHES, "backwards", f"{__name__}:Backwards")
        run_stages(work)
        yield work


def said(work, system):
    results = read_json(work / SplitFiles("standard").captions("gru", system))
    data = next(work.parent.glob("data[0-9]*/captions.sqlite")).parent
    return [data / each["image_id"] for each in results], [each["captions"] for each in results]


@on_one_workspace
def test_they_reach_a_report_that_names_them(work):
    scores = read_json(work / "reports/flickr8k/metrics.json")["standard"]
    assert list(scores) == list(GRU["systems"])
    assert scores["modules"]["CIDEr"] > 0.1
    report = (work / "reports/flickr8k/README.md").read_text()
    for words in ("mine.gru:Gru", "mine.sqlite_reader:SqliteReader", "shortest first", "backwards"):
        assert words in report


@on_one_workspace
def test_a_plugin_metric_and_clipscore_are_scored_and_an_undeclared_model_is_not_closed(work):
    scores = read_json(work / "reports/flickr8k/metrics.json")["standard"]["modules"]
    assert 0 <= scores["too_long"] <= 1 and scores["SigLIPScore"] > 0
    page = (work / "reports/flickr8k/scores.md").read_text()
    assert all(words in page for words in ("too_long", "SigLIPScore"))
    assert "nothing is declared of the model mine.gru" in page


@on_one_workspace
def test_a_new_search_and_reranker_need_only_their_line(work):
    for captions in said(work, "gru_short")[1]:
        lengths = [len(caption.split()) for caption in captions]
        assert lengths == sorted(lengths)
        assert all(text.split()[-1] in ("a", "two", "three", "there") for text in captions)


@on_one_workspace
@pytest.mark.parametrize("system", GRU["systems"])
def test_an_export_carries_the_code_and_runs_it_only_if_trusted(work, tmp_path, capsys, system):
    out, (paths, expected) = tmp_path / "out", said(work, system)
    export(work, system, out)
    assert read_json(out / "system.json")["architecture"] == "mine.gru:GruWithFiles"
    assert [file.name for file in out.glob("code/mine/*.py")] == ["gru.py"]
    with (out / "code/mine/gru.py").open("a") as file:
        file.write("print('imported')\n")
    with pytest.raises(CaptioningError, match=r"mine\.gru:Gru.*trust_code=True"):
        captioning.load(out)
    with pytest.raises(SystemExit, match="--trust-code"):
        main(["caption", str(paths[0]), "--model", str(out)])
    assert capsys.readouterr().out == ""
    assert captioning.load(out, trust_code=True).caption(paths) == [e[0] for e in expected]
    assert "mine.gru" not in sys.modules
    main(["caption", str(paths[0]), "--model", str(out), "--trust-code"])
    assert capsys.readouterr().out == f"imported\nimported\n{paths[0]}\t{expected[0][0]}\n"


@on_one_workspace
def test_a_file_that_an_export_lacks_is_named(work, tmp_path):
    out = tmp_path / "out"
    export(work, "gru_rl", out)
    with (out / "code/mine/gru.py").open("a") as file:
        file.write("import numpy\n")  # whose error has no `filename`
        file.write("GruWithFiles.__init__ = lambda *_, **__: numpy.loadtxt('absent.txt')\n")
    with pytest.raises(CaptioningError, match=r"the export lacks \(absent\.txt"):
        captioning.load(out, trust_code=True)


@on_one_workspace
def test_a_killed_training_resumes_to_the_same_bytes(work, monkeypatch, caplog):
    checkpoint, save = work / SplitFiles("standard").checkpoint("gru"), Resume.save
    whole = checkpoint.read_bytes()
    shutil.rmtree(work / "artifacts/resume")

    def dying(*state, last):
        save(*state, last=last)
        if state[-1].history:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Resume, "save", dying)
        run_stages(work, first="train", last="train")
    curve = work / SplitFiles("standard").curves("gru") / "plots/metrics/loss.tsv"
    assert len(curve.read_text().splitlines()) == 2  # written as training goes
    checkpoint.unlink()
    run_stages(work, first="train", last="train")
    assert "resuming after" in caplog.text
    assert checkpoint.read_bytes() == whole
    assert len(curve.read_text().splitlines()) == 1 + TINY["train"]["epochs"]


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes `own.py`, and any other files, where they can be imported."""
    monkeypatch.chdir(tmp_path)

    def write(text, **others):
        for name, source in {"own": f"import captioning, torch\n{text}", **others}.items():
            path = tmp_path / f"{name.replace('.', '/')}.py"
            path.parent.mkdir(exist_ok=True)
            path.write_text(source)
        return importing_from(tmp_path)

    return write


MODEL = """
class M(captioning.Model):
    def __init__(self, *given):
        super().__init__(*given)
        self.attention = self.loss = torch.nn.Embedding(9, 9)
    def encode(self, regions, mask): return {}
    def step(self, image, words, state): return {}
"""


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("own.py:M:", "", "write a module and a class"),
        ("none.own:M", "", "there is no none/own.py here"),
        ("own:M", "", "own has no class M"),
        ("own:M", "import absent", r"No module named 'absent' \(.*own.py, line 2\)"),
        ("own:M", "def (", r"SyntaxError: .*own.py, line 2"),
        ("own:M", "class M: pass", "not a subclass of captioning.Model"),
        ("own:M", "class M(captioning.Model): pass", "lacks the method encode and step"),
        ("own:M", MODEL.format("regions", 0), "encode's result must be a tuple of tensors"),
        ("own:M", MODEL.format("()", "words, ()"), r"logits of shape \[2, 9\], not \[2\]"),
        ("own:M", MODEL.format("()", "self.loss(words), words"), "step's state must be a tuple"),
    ],
)
def test_a_fault_in_a_model_is_named(module, name, text, message):
    with module(text), pytest.raises(CaptioningError, match=message):
        model = architecture(name)(NetworkConfig(), 9, 4, None)
        model.loss(ImageBatch(torch.ones(2, 3, 4)), pack([[3], [4]], [0, 1], 2)[0])


def test_the_search_and_teacher_forcing_agree_on_a_model_from_outside():
    kind = architecture("examples.gru:Gru")
    model = kind(NetworkConfig(5, 7, 4, 0), 9, 4, kind.Options())
    images = ImageBatch(torch.randn(2, 3, 4), torch.tensor([[True] * 3, [True, False, False]]))
    for image, beam in enumerate(BeamSearch(model)(images, 4, 5)):
        for words, score, _ in beam:
            targets = [*words, 1][:5]
            loss = model.loss(images, pack([targets], [image], 2)[0])
            assert score == pytest.approx(-loss.item() * len(targets), abs=1e-4)


READER = "class R(captioning.Reader):\n    def read(self, folder): return {}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("class R: pass", "not a subclass of captioning.Reader"),
        (READER.format("[]"), "has no caption"),
        (READER.format("[('a.png', 'a dog')]"), "own:R, item 1: expected a captioning.Item"),
        (READER.format("[captioning.Item('a.png', [3])]"), "item 1: a caption must be text"),
        (READER.format("[captioning.Item('a.png', 'a dog', 'tset')]"), "the split is 'tset'"),
        (READER.format("[captioning.Item('b.png', 'a dog')]"), "none of the pictures"),
    ],
)
def test_a_fault_in_a_reader_is_named(module, tmp_path, text, message):
    (tmp_path / "a.png").touch()
    with module(text), pytest.raises(CaptioningError, match=message):
        gather_own(PrepareConfig("own:R", "."))


def test_a_reader_may_give_whole_paths_and_one_caption_at_a_time(module, tmp_path):
    for name in ("data/a/x.png", "data/b/a/x.png"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    items = "[captioning.Item(folder / 'a/x.png', text) for text in ('a dog', ['a cat'])]"
    with module(READER.format(items)):
        (example,) = gather_own(PrepareConfig("own:R", "data")).examples
    assert (example.file, example.captions) == ("a/x.png", ["a dog", "a cat"])
