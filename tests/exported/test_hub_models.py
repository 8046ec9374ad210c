"""`caption` and `load` with transformers' image-to-text models."""

import json
import logging
import shlex
import shutil
from functools import cache
from types import SimpleNamespace

import huggingface_hub
import pytest
import torch
import transformers as hub
from PIL import Image
from safetensors.torch import load_file, save_file
from small_captioners import KINDS, make_captioner, make_pictures
from small_weights import make_backbone

import captioning
from captioning.base.errors import CaptioningError
from captioning.base.files import file_digest
from captioning.base.protocol import PROMPTS
from captioning.cli import main
from captioning.datasets.caption_files import CaptionedImage
from captioning.datasets.rewriting import coco_document
from captioning.vision import hub_captioner
from captioning.vision.hub_captioner import HubCaptioner
from captioning.vision.hub_network import HubCaptions, HubNetwork, Sampling


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return cache(lambda kind: make_captioner(tmp_path_factory.mktemp("model"), kind))


@pytest.fixture
def paths(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONING_CACHE", str(tmp_path / "cache"))
    return make_pictures(tmp_path / "in")


@pytest.fixture
def seen(monkeypatch):
    """The size of each batch that a network is given."""
    sizes, call = [], HubNetwork.__call__
    monkeypatch.setattr(
        HubNetwork,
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
    assert captioning.load(model("chat"), **options, tiles=True).caption(paths) == expected
    assert len(set(expected)) > 1
    assert captioning.load(model("chat"), **options).caption(paths) != expected


def test_a_killed_run_resumes_and_a_finished_one_loads_no_model(model, paths, seen, monkeypatch):
    def run(name=None, top=1, **options):
        digests = list(map(file_digest, paths))
        options = {"max_tokens": 3, "batch_size": 2} | options
        return HubCaptioner(name or model("blip"), "cpu", **options).files(paths, digests, top)

    monkeypatch.setattr(hub_captioner, "KEPT_EVERY", 2)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        call = HubNetwork.__call__

        def killed(*given):
            if seen:
                raise KeyboardInterrupt
            return call(*given)

        patch.setattr(HubNetwork, "__call__", killed)
        run()
    first = run()
    assert seen == [2, 2]
    with monkeypatch.context() as patch:
        patch.setattr(HubNetwork, "__init__", None)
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
    whole = [{**entry, "cut": False} for entry in results]
    assert captioning.score(whole, references, metrics="diversity", top=2)["images"] == 4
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
        (pickled, "no safetensors weights"),
        (partial, "its weights lack .*crossattention"),
        (coded, "custom code"),
        (make_backbone(tmp_path / "d"), "writes no text"),
        ("../none", "is not an exported system"),
    ):
        with pytest.raises(CaptioningError, match=message):
            captioning.load(name, trust_code=True)
    assert not (tmp_path / "ran").exists()


def edited(folder, copy, **files):
    """A copy of a model, with keys of its JSON files replaced."""
    shutil.copytree(folder, copy)
    for name, keys in files.items():
        path = copy / f"{name}.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | keys))
    return copy


def pickled_copy(folder, copy):
    shutil.copytree(folder, copy)
    torch.save(load_file(copy / "model.safetensors"), copy / "pytorch_model.bin")
    (copy / "model.safetensors").unlink()
    return copy


@pytest.mark.parametrize(
    ("kind", "task"),
    [
        ("florence2", "<CAPTION>"),
        ("paligemma", "caption en"),
        ("instructblip", "A short image description:"),
        ("blip-2", None),
    ],
)
def test_each_family_gets_its_own_task_and_no_library_warns(model, paths, kind, task, caplog):
    folder = model(kind)
    network = hub.AutoModelForImageTextToText.from_pretrained(folder)
    processor = hub.AutoProcessor.from_pretrained(folder)
    expected = []
    for path in paths:  # as the model cards do it
        inputs = processor(images=Image.open(path), text=task, return_tensors="pt")
        (tokens,) = network.generate(**inputs, max_new_tokens=5, forced_eos_token_id=None)
        start = inputs["input_ids"].shape[1] if task and kind != "florence2" else 0
        expected.append(processor.decode(tokens[start:], skip_special_tokens=True).strip())
    caplog.clear()
    logging.getLogger("transformers").addHandler(caplog.handler)
    try:
        results = captioning.load(folder, max_tokens=5).results(*paths)
    finally:
        logging.getLogger("transformers").removeHandler(caplog.handler)
    assert [entry["caption"] for entry in results] == expected and len(set(expected)) > 1
    assert results[0]["protocol"]["prompt"] == task
    assert all(record.name.startswith("captioning") for record in caplog.records)


@pytest.mark.parametrize("kind", KINDS)
def test_a_caption_is_marked_if_and_only_if_the_limit_stopped_it(model, paths, kind):
    system = captioning.load(model(kind), max_tokens=3)
    head, pushed = system.captioner.load().model.get_output_embeddings(), []
    head = head or system.captioner.load().model.text_decoder.get_output_embeddings()

    def push(_, given, logits):
        logits[..., pushed.pop(0) if pushed else 8] += 1e4

    head.register_forward_hook(push)
    for tokens, cut in (([8, 9, 8], True), ([8, 9, 3], False), ([8, 3], False), ([8, 9, 1], True)):
        pushed[:] = tokens  # 3 is the end, and 1 an unknown word
        (answer,) = system.captioner.images([Image.open(paths[0])])
        assert answer.cut == [cut] and answer.captions[0].startswith("dog")
        assert system.captioner.entry(answer).get("cut", False) == cut


def test_results_record_the_protocol_and_stay_cocos_list(model, paths, capsys):
    from pycocotools.coco import COCO

    def run(*options):
        main(["caption", str(paths[0].parent), "--model", model("chat"), *options])
        return json.loads(capsys.readouterr().out)

    results, plain = run("--json", "--max-tokens=2"), run("--plain-json", "--max-tokens=2")
    assert results[0]["protocol"] | {"revision": None} == {
        "model": model("chat"),
        "revision": None,
        "prompt": "Write a one-sentence caption for this image.",
        "beam": 1,
        "sampling": False,
        "max_tokens": 2,
        "tiles": False,
        "max_side": 1024,
        "precision": "fp32",
        "transformers": hub.__version__,
    }
    assert plain == [{k: v for k, v in entry.items() if k != "protocol"} for entry in results]
    other = run("--json", "--max-tokens=2", "--prompt=brief", "--tiles", "--top=2")[0]["protocol"]
    assert (other["prompt"], other["tiles"], other["beam"]) == (PROMPTS["brief"], True, 2)
    truth = COCO()
    truth.dataset = {"images": [{"id": path.name} for path in paths], "annotations": []}
    truth.createIndex()
    assert len(truth.loadRes(results).anns) == 4
    with pytest.raises(CaptioningError, match="a request for a chat model"):
        captioning.load(model("blip"), prompt="brief")


def test_a_large_picture_is_scaled_down_unless_it_is_tiled(model):
    photograph = Image.new("RGB", (2048, 1536))
    for tiles, size in ((False, (1024, 768)), (True, (2048, 1536))):
        network = captioning.load(model("chat"), tiles=tiles).captioner.load()
        assert network.prepare(photograph).size == size and photograph.width == 2048


@pytest.mark.parametrize(
    ("files", "prompt"),
    [
        ({"processor_config": {"num_query_tokens": None}}, "a photo of"),
        ({"config": {"image_token_index": None}}, None),
        ({"config": {"image_token_index": 4}}, "a photo of"),
    ],
)
def test_a_blip2_that_would_ignore_the_picture_is_an_error(model, paths, tmp_path, files, prompt):
    old = edited(model("blip-2"), tmp_path / "old", **files)
    with pytest.raises(CaptioningError, match="would ignore the picture"):
        captioning.load(old, prompt=prompt).caption(paths)


def test_a_florence_with_its_own_code_names_one_that_loads(model, tmp_path):
    original = edited(model("florence2"), tmp_path / "f", config={"auto_map": {}})
    save_file({"image_projection": torch.zeros(2)}, original / "model.safetensors")
    with pytest.raises(CaptioningError, match="florence-community/Florence-2-base"):
        captioning.load(original)


def test_an_adapter_says_what_its_merged_model_does(model, paths, tmp_path):
    import peft

    base = hub.AutoModelForImageTextToText.from_pretrained(model("chat"))
    config = peft.LoraConfig(r=2, target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    tuned, adapter = peft.get_peft_model(base, config), tmp_path / "adapter"
    tuned.save_pretrained(adapter)
    merged = shutil.copytree(model("chat"), tmp_path / "merged")
    tuned.merge_and_unload().save_pretrained(merged)
    ours, theirs, before = (
        captioning.load(name, max_tokens=6).results(*paths)
        for name in (adapter, merged, model("chat"))
    )
    said = [[entry["caption"] for entry in results] for results in (ours, theirs, before)]
    assert said[0] == said[1] != said[2]
    assert ours[0]["protocol"]["base_revision"] == before[0]["protocol"]["revision"]
    for number, (keys, message) in enumerate(
        [
            ({"target_modules": ["q_proj"]}, "does not fit .* at .*v_proj"),
            ({"target_modules": ["q_proj", "v_proj", "k_proj"]}, "does not fit .* at .*k_proj"),
            ({"r": 4}, "cannot load"),
            ({"base_model_name_or_path": "../gone"}, "correct base_model_name_or_path"),
        ]
    ):
        with pytest.raises(CaptioningError, match=message):
            captioning.load(edited(adapter, tmp_path / str(number), adapter_config=keys))
    (adapter / "adapter_model.safetensors").rename(adapter / "adapter_model.bin")
    with pytest.raises(CaptioningError, match="pickles are never read"):
        captioning.load(adapter)


def test_the_command_that_converts_a_pickle_works(model, paths, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CaptioningError, match="--model converted") as refused:
        captioning.load(pickled_copy(model("blip"), tmp_path / "old model"))
    exec(shlex.split(str(refused.value).splitlines()[-1])[-1], {})
    assert captioning.load("converted", max_tokens=3).caption(paths) == captioning.load(
        model("blip"), max_tokens=3
    ).caption(paths)


def test_the_hubs_own_conversion_is_used_and_nobody_elses(model, paths, tmp_path, monkeypatch):
    main_commit, converted, repository = "a" * 40, "b" * 40, tmp_path / "hub/models--a--blip"
    pickled_copy(model("blip"), repository / "snapshots" / main_commit)
    shutil.copytree(model("blip"), repository / "snapshots" / converted)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(main_commit)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)

    def load(author, parent):
        request = SimpleNamespace(author=author, git_reference="refs/pr/1")
        commits = [SimpleNamespace(commit_id=commit) for commit in (converted, parent)]
        api = huggingface_hub.HfApi
        monkeypatch.setattr(api, "get_repo_discussions", lambda *_, **__: [request])
        monkeypatch.setattr(api, "list_repo_commits", lambda *_, **__: commits)
        return captioning.load("a/blip", max_tokens=3)

    with pytest.raises(CaptioningError, match="the Hub cannot be reached"):
        captioning.load("a/blip")
    (entry,) = load("SFconvertbot", main_commit).results(paths[0])
    assert entry["protocol"]["revision"] == main_commit
    pinned = captioning.load("a/blip", revision=converted, max_tokens=3)
    assert pinned.caption(paths[0]) == [entry["caption"]]
    for author, parent in (("someone", main_commit), ("SFconvertbot", "c" * 40)):
        with pytest.raises(CaptioningError, match="no safetensors weights"):
            load(author, parent)


def test_a_caption_file_names_the_pictures_and_gives_their_ids(model, paths, tmp_path, capsys):
    def run(entries, *options):
        (tmp_path / "split").mkdir(exist_ok=True)
        file = tmp_path / "split/test_with_nouns.json"
        file.write_text(json.dumps(coco_document(entries)))
        main(["caption", str(file), "--model", model("blip"), "--json", *options])
        return json.loads(capsys.readouterr().out)

    # Each id is another picture's name, so that results by file name would be scored wrongly.
    entries = [
        CaptionedImage("3", "in/1.png", ["a dog"]),
        CaptionedImage("1", "in/3.png", ["a cat"]),
    ]
    folder = str(paths[0].parent)
    expected = captioning.load(model("blip")).caption([paths[1], paths[3]])
    found = [(entry["image_id"], entry["caption"]) for entry in run(entries, "--images", folder)]
    assert found == list(zip([3, 1], expected, strict=True))
    with pytest.raises(SystemExit, match="give their folder as --images"):
        run(entries)
    with pytest.raises(SystemExit, match="1 of 3 pictures could not be read"):
        run([CaptionedImage("9", "gone.png", ["a dog"]), *entries], "--images", folder)
    printed = capsys.readouterr()
    assert "gone.png" in printed.err and len(json.loads(printed.out)) == 2
    with pytest.raises(SystemExit, match="or one caption file and --images"):
        main(["caption", str(paths[0]), "--images", folder, "--model", model("blip")])


@pytest.mark.parametrize("kind", KINDS)
def test_every_family_samples_the_same_captions_in_any_batch(model, paths, kind):
    def answers(given):
        captioner = HubCaptioner(model(kind), "cpu", max_tokens=4, sampling=Sampling(5, 0.001))
        return [answer.captions for answer in captioner.images(list(map(Image.open, given)))]

    together = answers(paths[:2])
    assert together[1:] == answers(paths[1:2])
    assert len(together[0]) == 6 and len(set(together[0])) > 1
    assert together[0][0] == captioning.load(model(kind), max_tokens=4).caption(paths[0])[0]


def test_mbr_chooses_among_finished_samples_and_says_so(model, paths, monkeypatch, capsys):
    said = ["a cat", "a black dog runs", "a black dog runs fast", "a black dog runs", "a b c d"]
    cut = [False, False, False, False, True]
    monkeypatch.setattr(
        HubNetwork,
        "__call__",
        lambda network, images, top: [HubCaptions(said, cut, network.protocol(top))] * len(images),
    )
    given = ["caption", str(paths[0]), "--model", str(model("blip")), "--json"]
    main([*given, "--search", "mbr", "--samples", "4"])
    (entry,) = json.loads(capsys.readouterr().out)
    assert entry["caption"] == "a black dog runs" and "captions" not in entry
    assert entry["protocol"].items() >= {"search": "mbr", "sampling": True, "samples": 4}.items()
    with pytest.raises(SystemExit, match="samples needs the search mbr"):
        main([*given, "--samples", "4"])


def test_sampled_captions_are_cached_apart_from_the_beams(model, paths, seen):
    for options in ({}, {"search": "mbr", "samples": 2}, {"search": "mbr", "samples": 3}):
        for _ in range(2):
            captioning.load(model("blip"), max_tokens=3, **options).caption(paths[0])
    assert seen == [1, 1, 1]
