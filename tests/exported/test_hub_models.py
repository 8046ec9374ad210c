"""`caption` and `load` with transformers' image-to-text models."""

import json
import shutil
from functools import cache

import numpy as np
import pytest
import torch
import transformers as hub
from PIL import Image
from safetensors.torch import load_file, save_file
from small_captioners import make_captioner
from small_weights import make_backbone

import captioning
from captioning.base.errors import CaptioningError
from captioning.base.files import file_digest
from captioning.cli import main
from captioning.vision import hub_captioner
from captioning.vision.hub_captioner import Network, caption_files

KINDS = ["chat", "blip", "git", "encoder-decoder"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return cache(lambda kind: make_captioner(tmp_path_factory.mktemp("model"), kind))


@pytest.fixture
def paths(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONING_CACHE", str(tmp_path / "cache"))
    (tmp_path / "in").mkdir()
    for number in range(4):
        blobs = np.random.default_rng(number).integers(256, size=(2, 2, 3), dtype=np.uint8)
        Image.fromarray(blobs).resize((40, 40 - 8 * number)).save(tmp_path / f"in/{number}.png")
    return sorted((tmp_path / "in").iterdir())


@pytest.fixture
def seen(monkeypatch):
    """The size of each batch that a network is given."""
    sizes, call = [], Network.__call__
    monkeypatch.setattr(
        Network,
        "__call__",
        lambda n, images, top: sizes.append(len(images)) or call(n, images, top),
    )
    return sizes


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("prompt", [None, "black dog on red grass"])
def test_a_batch_says_what_each_picture_does_alone_and_not_the_prompt(model, paths, kind, prompt):
    system = captioning.load(model(kind), prompt=prompt, max_tokens=4)
    together = system.caption(paths[0].parent)
    assert together == [system.caption(Image.open(path))[0] for path in paths]
    assert any(together) and all(len(caption.split()) <= 4 for caption in together)
    assert [len(ranked) for ranked in system.caption(paths[:2], top=3)] == [3, 3]


def test_the_captions_are_those_of_transformers_own_pipeline(model, paths):
    pipeline = hub.pipeline("image-text-to-text", model("chat"))
    expected = []
    for path in paths:
        parts = [{"type": "image", "image": Image.open(path)}, {"type": "text", "text": "a cat"}]
        (said,) = pipeline(
            [{"role": "user", "content": parts}], max_new_tokens=6, return_full_text=False
        )
        expected.append(said["generated_text"].strip())
    options = {"prompt": "a cat", "max_tokens": 6}
    assert captioning.load(model("chat"), **options).caption(paths) == expected
    assert len(set(expected)) > 1
    assert captioning.load(model("chat"), **options, tiles=False).caption(paths) != expected


def test_a_killed_run_resumes_and_a_finished_one_loads_no_model(model, paths, seen, monkeypatch):
    def run(name=None, **options):
        digests = list(map(file_digest, paths))
        options = {"max_tokens": 3, "batch_size": 2} | options
        return caption_files(name or model("blip"), paths, digests, "cpu", **options)

    monkeypatch.setattr(hub_captioner, "KEPT_EVERY", 2)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        call = Network.__call__

        def killed(*given):
            if seen:
                raise KeyboardInterrupt
            return call(*given)

        patch.setattr(Network, "__call__", killed)
        run()
    first = run()
    assert seen == [2, 2]
    with monkeypatch.context() as patch:
        patch.setattr(Network, "__init__", None)
        assert run(batch_size=3) == first
    other = shutil.copytree(model("blip"), paths[0].parents[1] / "other")
    weights = load_file(other / "model.safetensors")
    save_file({k: -v for k, v in weights.items()}, other / "model.safetensors", {"format": "pt"})
    for change in ({"prompt": "a"}, {"top": 2}, {"max_tokens": 2}, {"name": str(other)}):
        seen.clear()
        run(**change)
        assert seen == [2, 2]


def test_the_commands_json_is_scored_and_a_broken_picture_is_named(model, paths, capsys):
    folder = paths[0].parent
    (folder / "cut.png").write_bytes(paths[0].read_bytes()[:99])
    command = ["caption", str(folder), "--model", model("chat"), "--max-tokens", "5", "--top", "2"]
    for _ in range(2):  # the second is from the cache
        with pytest.raises(SystemExit, match="1 of 5 pictures could not be read"):
            main([*command, "--json", "--precision", "bf16"])
        printed = capsys.readouterr()
        assert "cut.png" in printed.err
        results = json.loads(printed.out)
    references = {path.name: ["a black dog"] for path in paths}
    assert [entry["image_id"] for entry in results] == list(references)
    assert captioning.score(results, references, metrics="diversity", top=2)["images"] == 4
    with pytest.raises(SystemExit, match="need an exported system"):
        main([*command, "--rerank"])


def test_pickles_remote_code_and_other_models_are_refused(model, tmp_path):
    pickled, partial, coded = (shutil.copytree(model("blip"), tmp_path / name) for name in "abc")
    weights = load_file(pickled / "model.safetensors")
    torch.save(weights, pickled / "pytorch_model.bin")
    (pickled / "model.safetensors").unlink()
    kept = {key: value for key, value in weights.items() if "crossattention" not in key}
    save_file(kept, partial / "model.safetensors", {"format": "pt"})
    config = {"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}
    (coded / "config.json").write_text(json.dumps(config))
    (coded / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for name, message in (
        (pickled, "no file named model.safetensors"),
        (partial, "its weights lack .*crossattention"),
        (coded, "custom code"),
        (make_backbone(tmp_path / "d"), "writes no text"),
        ("../none", "is not an exported system"),
    ):
        with pytest.raises(CaptioningError, match=message):
            captioning.load(name, trust_code=True)
    assert not (tmp_path / "ran").exists()
