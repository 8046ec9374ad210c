"""`make env`, with stand-ins for conda and nvidia-smi."""

import os
import shutil
import subprocess

import pytest
from conftest import ROOT

# Logs each build, and leaves the two files that the Makefile looks for.
CONDA = r"""#!/bin/sh
case "$*" in *pytorch=2.10.0=cuda*) build=cuda129;; *) build=cpu;; esac
case "$*" in *--dry-run*) exit ${UNSOLVABLE:-0};; esac
echo $build >> builds
mkdir -p .conda/conda-meta .conda/bin
touch .conda/conda-meta/pytorch-2.10.0-${build}_mkl_py312_h0_100.json
printf '#!/bin/sh\necho torch==2.10.0\n' > .conda/bin/python
chmod +x .conda/bin/python
"""


@pytest.fixture
def make(tmp_path):
    for name in ("Makefile", "conda.txt", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    for name, text in {"micromamba": CONDA, "nvidia-smi": '#!/bin/sh\necho "$GPUS"\n'}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)

    def run(*arguments, fails=False, **variables):
        """Run `make env`, and return the builds that it made."""
        (tmp_path / "builds").write_text("")
        variables["PATH"] = os.pathsep.join([str(tmp_path), os.environ["PATH"]])
        command = ["make", "env", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert bool(done.returncode) == fails, done.stderr
        return (tmp_path / "builds").read_text().split()

    return run


@pytest.mark.parametrize(("gpus", "build"), [("", "cpu"), ("GPU 0: H100", "cuda129")])
def test_a_new_environment_suits_the_machine_and_is_built_once(make, gpus, build):
    assert make(GPUS=gpus) == [build]
    assert make() == make(GPUS="GPU 0: H100") == make(BUILD="x86_64-conda-linux-gnu") == []


def test_a_chosen_build_replaces_the_other_and_then_stays(make, tmp_path):
    assert make() == ["cpu"]
    assert make("BUILD=cpu") == []
    assert make("BUILD=cuda") == ["cuda129"]
    assert (tmp_path / ".conda/.ready").exists()
    assert make() == make("BUILD=cuda") == []
    os.utime(tmp_path / ".conda/.packages", (0, 0))  # as after an edit to conda.txt
    assert make() == ["cuda129"]
    assert make(BUILD="cpu", GPUS="GPU 0: H100") == ["cpu"]
    assert make(GPUS="GPU 0: H100") == []


def test_a_build_that_cannot_be_made_leaves_the_environment(make):
    make()
    assert make("BUILD=gpu", fails=True) == make("BUILD=cuda", fails=True, UNSOLVABLE="1") == []
    assert make() == []
