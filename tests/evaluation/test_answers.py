"""Which image each of a system's answers is for, and results as harnesses and APIs write them."""

import random

import pytest
from support.caption_files import write

from captioning.base.errors import CaptioningError
from captioning.evaluation.alignment import better_images
from captioning.evaluation.files import FileOptions, read_matched, read_references, read_results

THINGS = "black dog,red bus,tall giraffe,cheese pizza,old clock,wooden boat".split(",")
NUMBERS = range(1, len(THINGS) + 1)
TRUE = {
    "images": [{"id": n, "file_name": f"{n}.jpg"} for n in NUMBERS],
    "annotations": [{"image_id": n, "caption": f"A {THINGS[n - 1]} is here."} for n in NUMBERS],
}
ORDER = [3, 1, 2, 6, 4, 5]
SAID = [(count, image, f"a {THINGS[image - 1]}") for count, image in enumerate(ORDER, 1)]
RIGHT = {str(image): [text] for _, image, text in SAID}


def matched(results, references=TRUE, **options):
    return read_matched({"r": results}, references, FileOptions(**options)).systems["r"]


def saved(path, records):
    is_table = path.suffix in (".csv", ".tsv", ".xlsx")
    return write(path, [list(records[0]), *(r.values() for r in records)] if is_table else records)


@pytest.mark.parametrize("key", ["file_name", "image_path", "img", "source"])
@pytest.mark.parametrize("name", ["r.json", "r.csv"])
def test_keys_that_disagree_are_an_error_that_shows_both(tmp_path, name, key):
    records = [{"image_id": n, key: f"val/{i}.jpg", "caption": text} for n, i, text in SAID]
    path = saved(tmp_path / name, records)
    shown = rf"(?s)By image_id it is 1 \(1.jpg\).* by {key} it is 3 \(3.jpg\).*--image-key {key}"
    with pytest.raises(CaptioningError, match=shown):
        matched(path)
    assert matched(path, image_key=[key]) == RIGHT


@pytest.mark.parametrize(
    "results",
    [
        [{"image_id": n, "images": [f"{i}.jpg"], "caption": text} for n, i, text in SAID],
        [{"image_id": n, "original_image_id": i, "caption": text} for n, i, text in SAID],
        {
            "images": [{"id": n, "file_name": f"{i}.jpg"} for n, i, _ in SAID],
            "annotations": [{"image_id": n, "caption": text} for n, _, text in SAID],
        },
    ],
)
def test_a_second_name_counts_wherever_it_is(results):
    with pytest.raises(CaptioningError, match="its keys disagree"):
        matched(results)
    assert matched({n: [{"file_name": f"{i}.jpg", "caption": t}] for n, i, t in SAID}) == RIGHT


def test_one_entry_that_disagrees_is_enough():
    records = [{"image_id": i, "file_name": f"{i}.jpg", "caption": text} for _, i, text in SAID]
    assert matched(records) == RIGHT
    records[-1]["file_name"] = "other.jpg"
    with pytest.raises(CaptioningError, match=r"entry 6: .* other\.jpg, which they lack"):
        matched(records)


@pytest.mark.parametrize(
    "names",
    [
        lambda n, i: {"image_id": n - 1, "file_name": f"{i}.jpg"},
        lambda n, i: {"id": n, "image_id": i},
        lambda n, i: {"question_id": n, "image": f"{i}.jpg"},
        lambda n, i: {"index": n, "source": f"{i}.jpg"},
        lambda n, i: {"id": n, "meta": {"image_id": i}},
        lambda n, i: {"image_id": i, "imgid": n, "url": f"http://h.org/{n}_z.jpg"},
    ],
)
def test_a_counter_gives_way_to_a_key_that_names_the_image(names):
    assert matched([{**names(n, i), "caption": text} for n, i, text in SAID]) == RIGHT


@pytest.mark.parametrize("key", ["question_id", "id", "index", "custom_id"])
@pytest.mark.parametrize("name", ["q.jsonl", "q.tsv"])
def test_answers_that_are_numbered_need_their_questions(tmp_path, name, key):
    answers = [{key: n, "text": text} for n, _, text in SAID]
    with pytest.raises(CaptioningError, match=r"(?s)no worse than their own.*--questions"):
        matched(answers)
    questions = [{key: n, "image": f"{i}.jpg", "text": "Caption it."} for n, i, _ in SAID]
    assert matched(answers, questions=saved(tmp_path / name, questions)) == RIGHT
    assert matched(answers, trust_ids=True) == {str(n): [text] for n, _, text in SAID}
    with pytest.raises(CaptioningError, match=f"entry 6: .* has no image for {key} 6"):
        matched(answers, questions=questions[:-1])


def test_a_batchs_input_file_is_a_question_file():
    def request(n, image):
        content = [{"type": "image_url", "image_url": {"url": f"https://h.org/{image}.jpg?s=1"}}]
        return {"custom_id": f"request-{n}", "body": {"messages": [{"content": content}]}}

    answers = [openai(f"request-{n}", text) for n, _, text in SAID]
    assert matched(answers, questions=[request(n, i) for n, i, _ in SAID]) == RIGHT


@pytest.mark.parametrize(
    "said", [["a dog"] * 6, ["a black dog", "a red bus"] * 3, "uvwxyz", [""] * 6]
)
def test_a_blind_or_a_babbling_captioner_is_scored(said):
    assert len(matched([{"question_id": n, "text": t} for n, t in enumerate(said, 1)])) == 6


def test_captions_that_follow_the_references_template_are_not_taken_for_blind():
    true = {
        str(n): [f"A {thing} stands in the middle of a big park."] for n, thing in enumerate(THINGS)
    }
    assert better_images({str((int(n) + 1) % 6): texts for n, texts in true.items()}, true, False)


@pytest.mark.data
def test_published_systems_pass_at_any_size_and_shuffled_copies_do_not(data):
    true, draw = read_references(data / "coco/captions_val2014.json"), random.Random(0)
    for name in ("fakecap", "karpathy_test_sparse", "split1_updown_beam5"):
        said = read_results(data / f"systems/{name}.json")
        for size in (2, 5, 20, 100, 200):
            images, texts = draw.sample(list(said), size), list(said.values())
            honest = {i: said[i] for i in images}
            weak = {i: said[i] if draw.random() < 0.3 else draw.choice(texts) for i in images}
            blind = {i: draw.choice(texts[:10]) for i in images}
            assert not any(better_images(each, true, False) for each in (honest, weak, blind))
            shifted = dict(zip(images[1:] + images[:1], honest.values(), strict=True))
            assert size < 100 or better_images(shifted, true, False)


def openai(name, text, stop="stop"):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": stop}
    body = {"id": "chatcmpl-1", "model": "m", "choices": [choice]}
    response = {"status_code": 200, "body": body}
    return {"id": "batch_req_1", "custom_id": name, "response": response, "error": None}


def vlmevalkit(n, i, text):
    return {"index": i, "question": "Caption it.", "answer": "['A', 'B']", "prediction": text}


def lmms_eval(n, i, text):
    doc = {"question_id": f"COCO_val2014_{i:012}.jpg", "id": n, "answer": ["A"], "caption": "A"}
    return {"doc_id": n, "doc": doc, "target": "A", "resps": [["?"]], "filtered_resps": [text]}


def lmms_eval_without_doc(n, i, text):
    metric = {"answer": ["A"], "pred": text, "image_id": i, "id": n}
    return {"doc_id": n, "target": "A", "filtered_resps": text, "coco_CIDEr": metric}


def gemini(n, i, text):
    parts = [{"text": "Hm", "thought": True}, {"text": text}]
    return {"key": str(i), "response": {"candidates": [{"content": {"parts": parts}}]}}


def anthropic(n, i, text):
    message = {"content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": text}]}
    return {"custom_id": str(i), "result": {"type": "succeeded", "message": message}}


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("r.xlsx", vlmevalkit),
        ("r.tsv", vlmevalkit),
        ("r.json", vlmevalkit),
        ("r.jsonl", lmms_eval),
        ("r.jsonl", lmms_eval_without_doc),
        ("r.jsonl", lambda n, i, text: openai(f"{i}.jpg", text)),
        ("r.jsonl", anthropic),
        ("r.jsonl", gemini),
        ("r.tsv", lambda *each: {"image": "/9j/4AAQ" * 20_000, **vlmevalkit(*each)}),
    ],
)
def test_results_from_a_harness(tmp_path, name, record):
    assert matched(saved(tmp_path / name, [record(*each) for each in SAID])) == RIGHT


def test_a_harnesss_file_may_be_its_own_references(tmp_path):
    path = saved(tmp_path / "r.xlsx", [vlmevalkit(*each) for each in SAID])
    for options in (FileOptions(), FileOptions(caption_key=["prediction"])):
        systems, references, *_ = read_matched({"r": path}, path, options)
        assert (systems["r"], references["1"]) == (RIGHT, ["A", "B"])


def test_references_are_not_taken_for_a_systems_captions(caplog):
    with pytest.raises(CaptioningError, match="the answer is the reference"):
        matched([{"index": 1, "question": "Caption it.", "answer": "A dog"}])
    matched([{**each, "meta": {"said": "a cat"}} for each in TRUE["annotations"]])
    assert "6 of its 6 captions are references" in caplog.text


def test_a_failed_request_is_no_caption():
    failed = {"id": "b", "custom_id": "2", "response": None, "error": {"code": "rate_limit"}}
    with pytest.raises(CaptioningError, match=r"entry 2: the request failed .*rate_limit"):
        matched([openai("1", "a dog"), failed])


@pytest.mark.parametrize("name", ["r.jsonl", "r.csv", "r.xlsx"])
def test_a_response_that_is_plain_text_is_no_failed_request(tmp_path, name):
    records = [{"custom_id": i, "response": text, "error": ""} for _, i, text in SAID]
    assert matched(saved(tmp_path / name, records)) == RIGHT


def test_a_padded_batch_repeats_an_image_but_two_captions_are_an_error():
    records = [{"image_id": i, "caption": text} for _, i, text in SAID]
    assert matched(records + records[:2]) == read_results(records * 2) == RIGHT
    with pytest.raises(CaptioningError, match="entry 7: image 3 has an earlier entry"):
        matched([*records, {"image_id": 3, "caption": "a cat"}])


@pytest.mark.parametrize("key", ["prediction", "pred_caption", "llava_output", "blip_caption"])
@pytest.mark.parametrize("name", ["r.json", "r.jsonl", "r.csv"])
def test_a_prediction_beside_a_caption_is_not_guessed(tmp_path, name, key):
    path = saved(tmp_path / name, [{"image_id": i, "caption": "A", key: t} for _, i, t in SAID])
    with pytest.raises(CaptioningError, match=f"(?s)both caption and {key} .*--caption-key {key}"):
        matched(path)
    assert matched(path, caption_key=[key]) == RIGHT


def test_each_file_takes_the_key_that_it_has():
    results = [{"bild": i, "out": {"says": text}} for _, i, text in SAID]
    references = [{"image": n, "en": THINGS[n - 1]} for n in NUMBERS]
    assert matched(results, references, image_key=["bild"], caption_key=["en", "out.says"]) == RIGHT
    with pytest.raises(CaptioningError, match="has no key captoin"):
        matched(RIGHT, caption_key=["captoin"])


def test_a_refusal_is_counted_and_is_never_a_caption():
    true = dict.fromkeys(range(3), "A dog")
    marked = [
        {"image_id": 0, "caption": "a dog"},
        {"image_id": 1, "captions": ["No", "Never"], "refused": True, "cut": True},
        {"image_id": 2, "caption": "A d", "finish_reason": "content_filter"},
    ]
    batch = [openai("0", "a dog"), openai("1", None), openai("2", "A d", "content_filter")]
    batch[1]["response"]["body"]["choices"][0]["message"]["refusal"] = "No."
    for results in (marked, batch):
        found = read_matched({"r": results}, true, FileOptions(keep_cut=True))
        assert found.systems["r"] == {"0": ["a dog"], "1": [""], "2": [""]}
        assert found.details["r"] == {"refused": 2}


def test_the_protocol_is_handed_on_and_a_cut_caption_is_scored_as_empty():
    protocol = {"model": "m", "prompt": "Caption it."}
    true = dict.fromkeys(range(10), "A dog")
    records = [{"image_id": n, "caption": "a dog", "protocol": protocol} for n in true]
    records[0]["cut"] = True
    systems, _, _, details = read_matched({"r": records}, true)
    assert (systems["r"]["0"], details["r"]) == ([""], {"protocol": protocol, "cut": 1})
    records[1]["cut"] = True
    with pytest.raises(CaptioningError, match="2 of 10 captions were cut off"):
        matched(records, true)
    assert matched(records, true, keep_cut=True)["0"] == ["a dog"]
    with pytest.raises(CaptioningError, match="1 of 1 captions were cut off"):
        matched([openai("1", "a dog", "length")])
    records[-1]["protocol"] = {"model": "other"}
    with pytest.raises(CaptioningError, match=r'(?s)entry 10 .*model "m".*model "other"'):
        matched(records, true)


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("r.json", '{"1": "a dog", "2": "a bus", "1": "a cat"}', "r.json: the key '1'"),
        ("r.json", '[{"image_id": 1, "caption": "a dog", "caption": "a cat"}]', "'caption'"),
        ("r.jsonl", '\n{"image_id": 1, "caption": "a dog", "caption": "a cat"}', "line 2: "),
    ],
)
@pytest.mark.parametrize("read", [read_results, read_references])
def test_a_json_key_with_two_values_is_an_error(tmp_path, read, name, text, place):
    with pytest.raises(CaptioningError, match=f"{place}.* twice .*'a dog' and with 'a cat'"):
        read(write(tmp_path / name, text))
    assert read(write(tmp_path / name, text.replace("a cat", "a dog")))["1"] == ["a dog"]
