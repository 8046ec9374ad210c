"""CLIPScore and CHAIR."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from small_weights import make_clip, make_dual
from torch.nn.functional import cosine_similarity

import captioning
from captioning import CaptioningError
from captioning.base.precision import using_precision
from captioning.base.textfiles import read_yaml
from captioning.batches.vocabulary import Vocabulary
from captioning.cli import main
from captioning.decoding.beam import Hypothesis
from captioning.evaluation import clipscore
from captioning.evaluation.chair import WORDS, Objects
from captioning.evaluation.pictures import find_pictures
from captioning.exported.manifest import files_in
from captioning.systems.components import Components, Queries
from captioning.systems.rerankers.by_clip import ByClip
from captioning.vision.embedders.clip import Clip, ClipConfig
from captioning.vision.embedders.dual import DualConfig
from captioning.vision.embedders.registry import EmbedConfig
from captioning.vision.passages import Passages

SAID = {1: "a red bus", 2: "a dog", 3: ""}
TRUTHS = {1: ["a bus", "a red thing"], 2: ["a puppy"], 3: ["a cat"]}
FILES = {1: "bus.png", 2: "inner/Dog.PNG", 3: "COCO_val2014_000000000003.png"}
REFERENCES = {
    "images": [{"id": i, "file_name": name.split("/")[-1]} for i, name in FILES.items()],
    "annotations": [{"image_id": i, "caption": text} for i in TRUTHS for text in TRUTHS[i]],
}


@pytest.fixture
def pictures(tmp_path):
    (tmp_path / "pictures/inner").mkdir(parents=True)
    for image, name in FILES.items():
        noise = np.random.default_rng(image).integers(256, size=(40, 48, 3), dtype=np.uint8)
        Image.fromarray(noise).save(tmp_path / "pictures" / name, "PNG")
    return tmp_path / "pictures"


def test_the_formulas_by_hand():
    pictures, captions = torch.tensor([[1.0, 0], [1, 0]]), torch.tensor([[0.6, 0.8], [-1, 0]])
    scores = clipscore.clip_scores(pictures, captions)
    both = clipscore.ref_clip_scores(scores, captions, [torch.eye(2), torch.eye(2)])
    assert scores.tolist() == pytest.approx([1.5, 0])
    shifted = clipscore.clip_scores(pictures, torch.tensor([[-0.1, 0], [-0.3, 0]]), 0.2)
    assert shifted.tolist() == pytest.approx([0.25, 0])
    assert both.tolist() == pytest.approx([2 * 1.5 * 0.8 / 2.3, 0])


@pytest.fixture
def folder(tmp_path):
    """A small SigLIP that reads 16 tokens."""
    import transformers

    vocabulary = "a photo depicts red bus thing dog puppy cat and".split()
    folder = make_dual(tmp_path / "encoder", "Siglip", vocabulary)
    model = transformers.AutoModel.from_pretrained(folder)
    with torch.no_grad():  # so that no cosine is cut off at zero
        model.text_model.head.bias += 1
        model.vision_model.head.mlp.fc2.bias += 1
    model.save_pretrained(folder)
    return folder


def test_another_encoder_has_its_own_key_and_says_so(pictures, folder, tmp_path, capsys):
    import transformers

    model, pixels, tokenizer = (
        getattr(transformers, f"Auto{kind}").from_pretrained(folder)
        for kind in ("Model", "ImageProcessor", "Tokenizer")
    )
    with torch.no_grad():

        def text(caption):
            ids = tokenizer(f"A photo depicts {caption}", padding="max_length", max_length=16)
            return model.get_text_features(torch.tensor([ids["input_ids"]])).pooler_output

        alone, both = [0.0], [0.0]  # the empty caption
        for i in (1, 2):
            given = pixels(Image.open(pictures / FILES[i]), return_tensors="pt")
            seen = model.get_image_features(**given).pooler_output
            alone.append(2.5 * (float(cosine_similarity(seen, text(SAID[i]))) + 0.2))
            near = max(float(cosine_similarity(text(t), text(SAID[i]))) for t in TRUTHS[i])
            both.append(2 / (1 / alone[-1] + 1 / near))
    for name, value in (("r.json", SAID), ("t.json", REFERENCES)):
        (tmp_path / name).write_text(json.dumps(value))
    command = ["score", str(tmp_path / "r.json"), "--references", str(tmp_path / "t.json")]
    command += ["--metrics", "clipscore", "--images", str(pictures), "--encoder", folder]
    main(command)
    assert "not comparable" in capsys.readouterr().out
    main([*command, "--json"])  # from the cache, which must not print into the JSON
    found = json.loads(capsys.readouterr().out)
    assert min(alone[1:]) > 0 and not found["encoder"]["comparable"]
    assert {key: found[key] for key in found["intervals"]} == pytest.approx(
        {"SigLIPScore": np.mean(alone), "RefSigLIPScore": np.mean(both)}, abs=1e-5
    )


def test_the_papers_encoder_needs_no_references(pictures, tmp_path, monkeypatch):
    small, real, asked = ClipConfig(make_clip(tmp_path / "clip"), None), Clip.load, []

    def load_small(clip, device):
        asked.append(clip.options)
        clip.options = small
        real(clip, device)

    monkeypatch.setattr(Clip, "load", load_small)
    said = {"bus": "a bus", "dog.png": "a dog", 3: "a cat"}
    found = captioning.compare(said, said, metrics="clipscore", images=pictures)
    assert set(asked) == {ClipConfig("ViT-B-32-quickgelu", "openai")}
    assert found["difference"]["CLIPScore"] == 0
    assert found["a"]["encoder"]["comparable"]
    assert captioning.compare(said, said, metrics="clipscore", images=pictures) == found
    assert len(asked) == 1  # once for pictures and texts, and not at all when both are cached


@pytest.mark.parametrize("between", [". ", " and "])
def test_captions_that_differ_after_the_encoders_limit_differ_in_score(pictures, folder, between):
    start = between.join(["a red bus"] * 6) + between
    first, second = ({1: start + end, 2: "a dog", 3: "a bus"} for end in ("a dog", "a bus"))
    options = {"metrics": "clipscore", "images": pictures, "encoder": folder}
    found = captioning.compare(first, second, REFERENCES, **options)["difference"]
    assert "SigLIPScore" not in found
    assert found["SentenceSigLIPScore"] != 0 and "SentenceRefSigLIPScore" in found


def test_a_long_caption_has_the_mean_score_of_its_sentences(pictures, folder):
    judge = clipscore.ClipScore(folder)
    paths, captions = [pictures / FILES[1], pictures / FILES[2]], ["a dog. a bus! " * 5, "a dog."]
    said = dict(zip(("bus", "dog.png"), captions, strict=True))
    found = captioning.score(said, metrics="clipscore", images=pictures, encoder=folder)
    seen, texts = judge.pictures(paths)[[0, 0, 1]], judge.texts(["a dog.", "a bus!", "a dog."])
    dog, bus, other = clipscore.clip_scores(seen, texts, 0.2).tolist()
    assert found["SentenceSigLIPScore"] == pytest.approx(((dog + bus) / 2 + other) / 2)
    (found,) = judge(paths, [["a dog"] * 2], [captions] * 2, False, True)
    assert list(found) == ["SigLIPScore", "SentenceRefSigLIPScore"]


def test_passages_fit_clips_77_tokens_and_lose_no_word():
    passages = Passages(EmbedConfig("open_clip"))
    assert passages.fits("dog " * 75) and not passages.fits("dog " * 76)
    assert passages("A 2.5 m wall. Is it red?\nYes") == ["A 2.5 m wall.", "Is it red?", "Yes"]
    for text in ("a black dog runs " * 50, "狗" * 200):
        assert all(map(passages.fits, passages(text)))
        assert "".join(passages(text)).replace(" ", "") == text.replace(" ", "")


def test_reranking_reads_the_end_of_a_description(folder, tmp_path):
    embed = EmbedConfig("dual", dual=DualConfig(folder))
    parts = Components(files_in(tmp_path), embed, torch.device("cpu"), trust_code=False)
    parts.tokenizer = Vocabulary(["a", "dog", "bus", "."])
    collection = SimpleNamespace(vectors=lambda *_: parts.texts(["bus."]))
    ranker = ByClip(parts, Queries(collection, np.arange(1), None))
    dog, bus = ([0, 1, 3] * 10 + [last, 3] for last in (1, 2))
    best = ranker.best(0, [Hypothesis(dog, 0), Hypothesis(bus, -1)], 2)
    assert [each.words for each in best] == [bus, dog]


def test_the_score_is_in_fp32_whatever_the_precision(pictures, tmp_path, monkeypatch):
    folder, found = make_dual(tmp_path / "encoder", "CLIP", ["a", "dog"]), []
    for precision in ("fp32", "bf16"):
        monkeypatch.setenv("CAPTIONING_CACHE", str(tmp_path / precision))
        with using_precision(precision):
            judge = clipscore.ClipScore(folder)
            found.append([judge.pictures([pictures / "bus.png"]), judge.texts(["a dog"])])
    torch.testing.assert_close(*found, atol=0, rtol=0)
    assert (judge.key, judge.shift) == ("EncoderScore", 0)
    with clipscore.full_precision():
        assert torch.backends.cudnn.conv.fp32_precision == "ieee"
    assert torch.backends.cudnn.conv.fp32_precision == "tf32"


def test_pictures_that_are_missing_or_ambiguous(pictures):
    (pictures / "inner/bus.png").touch()
    assert find_pictures(pictures, ["x/inner/bus.jpg"]) == [pictures / "inner/bus.png"]
    with pytest.raises(CaptioningError, match="several pictures for bus"):
        find_pictures(pictures, ["bus"])
    with pytest.raises(CaptioningError, match="no picture for 1 of the images: 9"):
        find_pictures(pictures, ["3", "9"])


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("Two women and their puppies.", ["person", "dog"]),
        ("hot dogs, a hot-dog and teddy bears", ["hot dog", "hot dog", "teddy bear"]),
        ("a baby elephant, a passenger jet and a baby", ["elephant", "airplane", "person"]),
        ("a baby animal on the train tracks", []),
        ("a toilet with its seat up", ["toilet"]),
        ("knives, wine glasses and buses", ["knife", "wine glass", "bus"]),
        ("a surfboard on a man's boat", ["surfboard", "person", "boat"]),
        ("the wombats' lamp", ["wombat"]),
    ],
)
def test_the_objects_that_a_text_names(text, named):
    listed = read_yaml(WORDS)
    categories = [
        *listed["concepts"],
        *listed["words"],
        "elephant",
        "knife",
        "wine glass",
        "wombat",
    ]
    assert list(Objects(categories)(text)) == named


INSTANCES = {
    "images": [{"id": i} for i in TRUTHS],
    "categories": [{"id": i, "name": n} for i, n in enumerate(["bus", "dog", "cat", "person"])],
    "annotations": [{"image_id": 1, "category_id": 3, "segmentation": [[1.5, 2]]}],
}


def test_chair_by_hand(tmp_path):
    said = {1: "a man, a bus, a dog and a dog", 2: "a dog", 3: "a lamp"}
    files = {"captions_x": REFERENCES, "instances_x": INSTANCES}
    for name, value in files.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(value))
    references = tmp_path / "captions_x.json"
    found = captioning.score(said, references, metrics="chair")
    assert [found["CHAIRs"], found["CHAIRi"]] == pytest.approx([1 / 3, 2 / 5])
    given = captioning.score(
        said, TRUTHS, metrics="rouge,chair", instances=tmp_path / "instances_x.json"
    )
    assert list(given["intervals"]) == ["ROUGE_L", "CHAIRs", "CHAIRi"]
    assert given["intervals"]["CHAIRs"] == found["intervals"]["CHAIRs"]


@pytest.mark.parametrize(
    ("instances", "message"),
    [
        (REFERENCES, "expected COCO's instance file"),
        ([], "expected COCO's instance file"),
        ({**INSTANCES, "images": [{"id": 1}]}, "lacks 2 of the images: 2, 3"),
        ({**INSTANCES, "images": [{"id": 2}]}, "annotation 1: the file does not list its image"),
    ],
)
def test_a_bad_instance_file_is_named(tmp_path, instances, message):
    (tmp_path / "i.json").write_text(json.dumps(instances))
    with pytest.raises(CaptioningError, match=message):
        captioning.score(SAID, TRUTHS, metrics="chair", instances=[tmp_path / "i.json"])


@pytest.mark.parametrize(
    ("references", "metrics", "flag"),
    [
        (TRUTHS, "chair", "--instances"),
        (TRUTHS, "clipscore", "--images"),
        (None, "", "--references"),
    ],
)
def test_what_a_metric_lacks_is_named(references, metrics, flag):
    with pytest.raises(CaptioningError, match=f"give {flag}"):
        captioning.score(SAID, references, metrics=metrics)


@pytest.mark.data
def test_chair_on_cocos_own_files(data):
    """A reference hallucinates nothing about its own image, and much about another's."""
    path = data / "coco/sample/annotations/captions_val2017.json"
    own = {row["image_id"]: row["caption"] for row in json.loads(path.read_text())["annotations"]}
    others = dict(zip(own, np.roll(list(own.values()), 1).tolist(), strict=True))
    found = captioning.compare(own, others, path, metrics="chair", trust_ids=True)
    assert found["a"]["CHAIRi"] == 0 and found["b"]["CHAIRi"] > 0.6
    coco = json.loads(path.with_name("instances_val2017.json").read_text())["categories"]
    listed = read_yaml(WORDS)
    assert {*listed["words"], *listed["concepts"]} <= {row["name"] for row in coco}
