"""`init` and `doctor` open imported features before anything trains."""

import json
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from feature_files import row, write_table

from captioning.base.errors import CaptioningError
from captioning.base.textfiles import read_yaml
from captioning.cli import main
from captioning.experiment.params import check_params
from captioning.experiment.plan import Plan
from captioning.workspace.doctor import Doctor

INIT = ["init", "work", "--profile", "flickr8k", "--data", "data/captions.csv", "--features"]


@pytest.fixture(autouse=True)
def captions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    rows = "".join(f"{image}.jpg,a dog by {image} trees\n" for image in range(40))
    Path("data/captions.csv").write_text(f"image,caption\n{rows}")


def write_arrays(shape, names=range(40)):
    with h5py.File("f.h5", "w") as file:
        for name in names:
            file[f"{name}_features"] = np.ones(shape, np.float16)


def examine(monkeypatch):
    monkeypatch.chdir("work")
    values = read_yaml(Path("params.yaml"))
    doctor = Doctor(check_params(values), Plan(values), {})
    doctor.data()
    return doctor.regions()


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("f.tsv", lambda path: write_table(path, range(37)), "no features for 3 of 40 images"),
        (
            "f.tsv",
            lambda path: path.write_text("\n".join(map(row, range(40)))[:-7]),
            "line 40: the row is cut",
        ),
        ("f.tsv", Path.touch, "is empty"),
        ("f.pth", Path.touch, "Convert the features"),
        ("f.h5", lambda _: write_arrays((8, 8, 8)), "--channels"),
        ("f.h5", lambda _: write_arrays((3, 8), range(100, 140)), "--feature-index"),
    ],
)
def test_a_fault_in_the_features_makes_no_workspace(name, write, message):
    write(Path(name))
    with pytest.raises(SystemExit, match=message):
        main([*INIT, name])
    assert not Path("work").exists()


def test_the_options_that_settle_a_fault_are_kept(monkeypatch):
    write_arrays((8, 8, 4), range(100, 140))
    images = [{"id": 100 + image, "filename": f"{image}.jpg"} for image in range(40)]
    Path("index.json").write_text(json.dumps({"images": images}))
    main([*INIT, "f.h5", "--channels", "first", "--feature-index", "index.json"])
    assert examine(monkeypatch).endswith(
        "f.h5: 32 regions of 8 values, with boxes, in a sample of 16; all 40 images have features"
    )


def test_the_doctor_sees_what_has_changed_since_init(tmp_path, monkeypatch):
    table = write_table(tmp_path / "f.tsv", range(40))
    main([*INIT, "f.tsv"])
    write_table(table, range(1, 40))
    with pytest.raises(CaptioningError, match="no features for 1 of 40 images: 0"):
        examine(monkeypatch)
    monkeypatch.chdir(tmp_path)
    table.write_bytes(b"\x80\x04N.")
    with pytest.raises(CaptioningError, match=r"is a pickle.*Convert the features"):
        examine(monkeypatch)


def test_before_a_download_the_format_is_still_checked(capsys):
    write_arrays((1, 64, 7, 7))
    main(["init", "work", "--profile", "coco", "--features", "f.h5"])
    said = " ".join(capsys.readouterr().out.split())
    assert "49 regions of 64 values in a sample of 16 of 40 images" in said


def test_init_needs_no_torch():
    write_arrays((3, 8))
    script = "import sys; sys.modules['torch'] = None; from captioning.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, *INIT, "f.h5"], capture_output=True, text=True
    )
    assert "Made the workspace" in done.stdout, done.stderr


def test_without_h5py_the_error_names_its_extra(monkeypatch):
    write_arrays((3, 8))
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(SystemExit, match=r'pip install "\.\[hdf5\]"'):
        main([*INIT, "f.h5"])
