"""A small study, exported by the command."""

import json

from PIL import Image

from captioning.cli import main
from captioning.datasets.dataset import Example, write_dataset
from captioning.store.layout import DATASET

HOSTILE = '=1+1 </script><img src=x onerror="document.title=0"> ${item} "$script" 🐕'
REFERENCES = ["a red bus", "two dogs", "a cat", "two black cats", "a man"]
FIRST = ["", "dogs", "A cat.", HOSTILE, "a man"]
SECOND = ["a red bus", "two dogs", "a cat", "two cats", "a boy"]


def export(tmp_path):
    examples = [
        Example(str(i), f"{i}.png", [text], "test", "test") for i, text in enumerate(REFERENCES)
    ]
    for example in examples:
        Image.new("RGB", (600, 300), "teal").save(tmp_path / example.file)
    write_dataset(tmp_path / DATASET, tmp_path, examples, {"dataset": "own"})
    (tmp_path / "params.yaml").write_text(
        "prepare: {dataset: own, path: .}\nmodels: {}\nsplits: {}"
    )
    files = [tmp_path / "baseline.json", tmp_path / "proposed.json"]
    for file, texts in zip(files, (FIRST, SECOND), strict=True):
        file.write_text(json.dumps([{"image_id": i, "caption": t} for i, t in enumerate(texts)]))
    command = ["study", "export", *files, "--workspace", tmp_path, "--out", tmp_path / "study"]
    main([*map(str, command), "--image-url", "https://localhost/pictures/"])
    return tmp_path / "study"


def tallied(capsys, folder, *files):
    capsys.readouterr()
    main(["study", "tally", *map(str, (folder, *files)), "--json"])
    return json.loads(capsys.readouterr().out)
