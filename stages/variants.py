"""Run a split's systems again: with each further seed, and as each variant has them."""

import subprocess
import sys

from captioning.base.errors import require
from captioning.batches.vocabulary import VocabularyConfig
from captioning.experiment.split_reruns import store_reruns
from stages.common import run, setting


def run_script(stage: str, *cell: str) -> None:
    done = subprocess.run([sys.executable, "-m", f"stages.{stage}", *cell])
    require(not done.returncode, f"{stage}@{'-'.join(cell)} failed")


def main(split: str) -> None:
    store_reruns(split, setting(VocabularyConfig, "vocabulary"), run_script)


if __name__ == "__main__":
    run("variants", main)
