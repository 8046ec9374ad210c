"""What `captioning run` and `pairs --apply` make of their options. test_tutorial.py trains."""

import io
import re
import shlex
import sys
from contextlib import chdir
from itertools import cycle, islice
from pathlib import Path

import pytest
from caption_files import picture_bytes, write
from conftest import ROOT
from feature_files import write_table

from captioning.base.errors import CaptioningError
from captioning.base.textfiles import read_json, read_yaml
from captioning.cli import main, make_parser
from captioning.experiment.params import check_params
from captioning.experiment.plan import Plan
from captioning.workspace import progress
from captioning.workspace.params_file import edit_params

CAPTIONS = [
    f"a {colour} {noun}"
    for colour in ("black", "red", "white", "purple")
    for noun in ("dog", "bus", "boat", "goat")
]
ON_FEATURES = ["--features", "features.tsv"]  # so that no picture is needed


class Started(Exception):
    pass


def write_captions(count):
    rows = (f"{n}.jpg,{text}\n" for n, text in enumerate(islice(cycle(CAPTIONS), count)))
    Path("photos/captions.csv").write_text("image,caption\n" + "".join(rows))


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Up to the start of the pipeline. Gives the workspace's settings, checked."""

    def stop(folder, seconds):
        raise Started(folder)

    def run(*arguments):
        with pytest.raises(Started) as started:
            main(["run", *arguments])
        with chdir(started.value.args[0]):
            return check_params(read_yaml(Path("params.yaml")))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(progress, "run_pipeline", stop)
    Path("photos").mkdir()
    write_table(Path("features.tsv"), range(480))
    write_captions(480)
    return run


def test_shards_that_have_changed_are_not_taken_for_the_unpacked_ones(run):
    rows = [{"jpg": picture_bytes(n, 16), "caption": CAPTIONS[n % 16]} for n in range(160)]
    write(Path("shards/a.parquet"), rows)
    for _ in range(2):
        run("shards", "--pairs", "black_dog", "--anyway")
    write(Path("shards/a.parquet"), rows[1:])
    with pytest.raises(SystemExit, match="has changed since it was unpacked"):
        main(["run", "shards"])


def systems(params):
    return {name for model in params.models.values() for name in model.systems}


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (160, [], r"160 pictures are too few.*About \d+ pictures like these would do.*--anyway"),
        (12, ["--anyway"], r"12 pictures are too few.*more than 60 like these$"),
        (480, ["--pairs", "black_cat"], "black_cat has 0 test pictures"),
        (480, ["--pairs", "black_gaot"], "did you mean goat"),
        (480, ["--systems", "analgy"], "did you mean analogy"),
        (480, ["--seeds", "0"], "--seeds must be"),
    ],
)
def test_what_cannot_tell_anything_stops_before_it_makes_a_workspace(run, count, options, message):
    write_captions(count)
    with pytest.raises(SystemExit, match=message):
        main(["run", "photos", *ON_FEATURES, *options])
    assert not Path("photos-run").exists()


def test_a_small_data_set_is_trained_on_when_asked(run, capsys, monkeypatch):
    write_captions(160)
    monkeypatch.chdir("photos")  # so the workspace goes beside this folder
    assert run(".", "--features", "../features.tsv", "--anyway").splits["common"].pairs
    assert Path("../photos-run/params.yaml").is_file()
    assert "warning: 160 pictures are too few" in capsys.readouterr().err


def test_a_relation_is_counted_and_held_out(run, capsys):
    texts = cycle(f"a {a} on a {b}" for a in ("dog", "goat", "cat") for b in ("bed", "rug", "boat"))
    rows = (f"{n}.jpg,{text}\n" for n, text in enumerate(islice(texts, 480)))
    Path("photos/captions.csv").write_text("image,caption\n" + "".join(rows))
    assert run("photos", *ON_FEATURES, "--pairs", "goat_on_bed").splits["common"].pairs == [
        "goat_on_bed"
    ]
    assert 'of goat_on_bed ("goat on bed")' in " ".join(capsys.readouterr().out.split())


def test_the_options_for_features_reach_the_workspace(run):
    Path("index.json").write_text('{"images": []}')
    options = ["--channels", "first", "--feature-index", "index.json", "--pairs", "black_dog"]
    imported = run("photos", *ON_FEATURES, *options).regions.imported
    assert (imported.channels, imported.index) == ("first", str(Path("index.json").resolve()))


def test_running_again_keeps_the_users_edits_and_takes_new_options(run):
    first = run("photos", *ON_FEATURES, "--pairs", "purple_goat,black_dog")
    assert systems(first) == {
        "updown",
        "analogy",
        "composer_first",
        "composer_learned",
        "composer_mbr",
    }
    assert list(first.splits) == ["common"] and not first.outside
    assert "train@common+seen-updown" in Plan(read_yaml(Path("photos-run/params.yaml"))).stages
    assert read_yaml(Path("photos-run/data/concepts.yaml"))["animate"] == {"goat": ["goat"]}

    edit_params(Path("photos-run/params.yaml"), {"models.updown.systems.updown.beam": 2})
    text = Path("photos-run/params.yaml").read_text()
    run("photos", *ON_FEATURES, "--pairs", "black_dog,purple_goat")
    assert Path("photos-run/params.yaml").read_text() == text

    last = run("photos-run", "--seeds", "3", "--systems", "transformer", "--pairs", "red_bus")
    assert (last.seeds, systems(last)) == ([0, 1, 2], {"updown", "transformer"})
    assert (last.splits["common"].pairs, last.splits["common"].validation) == (["red_bus"], 0.2)
    assert last.models["updown"].systems["updown"].beam == 2
    assert "common+2-transformer" in str(read_json(Path("photos-run/plan.json")))

    Path("other").mkdir()
    with pytest.raises(SystemExit, match=r"was made with data .*photos, not .*other"):
        main(["run", "other", "--out", "photos-run"])


def test_the_tutorials_options_exist():
    commands = re.findall(r"`captioning (.+?)`", (ROOT / "docs/tutorial.md").read_text())
    assert len([make_parser().parse_args(shlex.split(command)) for command in commands]) > 5


def test_a_proposal_is_written_into_the_workspace_and_replaces_the_last(run, monkeypatch):
    with pytest.raises(SystemExit, match="--apply writes into a workspace"):
        main(["pairs", "photos", "--apply"])
    main(["init", "work", "--profile", "flickr8k", "--data", "photos", *ON_FEATURES])
    monkeypatch.chdir("work")
    Path("data/concepts.yaml").write_text("built_in: true\nanimate: {goat: [kid]}  # mine\n")
    options = ["--min-test", "2", "--min-apart", "20", "--apply"]
    main(["pairs", ".", "--groups", "2", "--size", "4", *options])
    splits = check_params(read_yaml(Path("params.yaml"))).splits
    assert list(splits) == ["standard", "common_1", "common_2"]
    assert all(splits[name].held_out() for name in ("common_1", "common_2"))
    assert "goat: [kid]}  # mine" in Path("data/concepts.yaml").read_text()

    edit_params(Path("params.yaml"), {"models.analogy.systems.analogy.splits": ["common_2"]})
    main(["pairs", "../photos", "--size", "2", *options])
    params = check_params(read_yaml(Path("params.yaml")))
    assert [len(split.pairs) for split in params.splits.values()] == [0, 2]
    assert params.models["analogy"].systems["analogy"].splits == ["common"]
    assert Path("params.yaml").read_text().startswith("# Every setting")


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_terminal_gets_one_line_that_follows_a_stages_own_bar(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    line = progress.ProgressLine({"parse": 10, "train@common-updown": 80, "report": 10})
    with line.bar:
        for text in (
            "[0:01] Stage 1 of 3: parse (unchanged)",
            "[0:02] Stage 2 of 3: train@common-updown",
            "epoch 2 of 4:  50%|#####     | 5/10 [00:01<00:01]",
        ):
            line.read(text)
        assert re.fullmatch(r" 40% \|.*\| \S+ Stage 2 of 3: train@common-updown", str(line.bar))
    assert "\n" not in sys.stderr.getvalue()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("sys.exit('error: no disk\\nerror: failed to reproduce')", r"^no disk\nThe run stopped"),
        ("print('error: failed'); 1 / 0", r"(?s)ZeroDivisionError.*run\.log, and the same command"),
    ],
)
def test_a_stages_warnings_and_fault_reach_the_user(tmp_path, monkeypatch, capsys, fault, message):
    script = f"import sys; print('warning: odd\\nchatter\\nwarning: odd', flush=True); {fault}"
    monkeypatch.setattr(progress, "RUNNER", (sys.executable, "-c", script))
    with pytest.raises(CaptioningError, match=message):
        progress.run_pipeline(tmp_path, {"report": 1})
    assert capsys.readouterr().err == "warning: odd\n"
    assert "chatter" in (tmp_path / progress.LOG).read_text()
