"""The `sample` stage, which draws a variant's training images."""

from types import SimpleNamespace

import numpy as np

from captioning.benchmark.split import Split
from captioning.datasets.dataset import Example, write_dataset
from captioning.store.layout import DATASET, SplitFiles
from stages import sample


def test_leaving_the_pairs_in_training_parts_no_copies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = [  # images 0 to 39 are twenty pictures, each twice
        Example(str(n), f"{n:02}.png", ["A dog"], None, "train", str(n // 2 if n < 40 else n))
        for n in range(80)
    ]
    write_dataset(DATASET, None, examples, {"dataset": "own"})
    files = SplitFiles("common+seen", ["sample"])
    Split(np.arange(20, 70), np.arange(20), np.arange(70, 80), {}).write(files.whole_split)
    sample.main(SimpleNamespace(files=files, settings={"seen": True, "share": 1}), files.name)
    drawn = Split.read(files.split)
    train, val = ({examples[n].original for n in part} for part in (drawn.train, drawn.val))
    assert len(drawn.train) == 50 and val and not train & val
