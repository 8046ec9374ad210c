"""Text that is not the caption comes off, and a clean caption is never changed."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.caption_files import write

from captioning.base.errors import CaptioningError
from captioning.base.textfiles import read_json, read_text
from captioning.datasets.records.cleaning import Cleaner
from captioning.datasets.rows import ReadOptions
from captioning.evaluation.files import read_matched, read_references, read_results

CLEAN = "A black dog runs on grass."
ASK = "Describe this image."
WRAPPED = [
    # Start, end and chat markers
    "<start> {} <end> <pad> <pad>",
    "startseq {} endseq",
    "<SOS>{}<EOS>",
    "sos {} eos",
    "[start] {} [end]",
    "[CLS] {} [SEP]",
    "</s><s>{}</s>",
    "{}<|im_end|>\n<|endoftext|>",
    "{}<end_of_utterance>",
    "{}<｜end▁of▁sentence｜>",
    "<CAPTION>{}",
    # Reasoning
    "<think>The picture seems to show a park.</think>{}",
    "The user wants a caption.\nAssistant: no.\n</think>\n\n{}",
    "<THINKING>\nA park?\n</THINKING>\n<answer>{}</answer>",
    "<think>" + "Wait, a cat? " * 2000 + "</think>{}",
    "◁think▷A park.◁/think▷{}",
    "[THINK]A park.[/THINK]{}",
    "{}\n<reasoning>It is a park.</reasoning>",
    "<think>Hm.</think><|begin_of_box|>{}<|end_of_box|>",
    "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>{}",
    "<SUMMARY>I look.</SUMMARY><CAPTION>A park.</CAPTION><CONCLUSION>{}</CONCLUSION>",
    # The prompt
    f"User: {ASK}\nAssistant: {{}}",
    f"User:<image>{ASK}<end_of_utterance>\nAssistant: {{}}",
    "USER:  \nWhat is shown here? ASSISTANT: {}",
    "user: what is it assistant: {}",
    f"A chat between a curious human and an assistant. USER: {ASK} ASSISTANT: {{}}",
    f"[INST] <image>\n{ASK} [/INST] {{}}",
    f"system\nYou are a helpful assistant.\nuser\n{ASK}\nassistant\n{{}}",
    f"system You are a helpful assistant. user {ASK} assistant {{}}",
    f"<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\n{ASK}<|im_end|>\n"
    "<|im_start|>assistant\n{}<|im_end|>",
    f"user\n\n{ASK}assistant\n\n{{}}",
    f"<bos><start_of_turn>user\n{ASK}<end_of_turn>\n<start_of_turn>model\n{{}}<end_of_turn>",
    f"user\n\n\n{ASK}\nmodel\n{{}}",
    f"<|user|>\n<|image_1|>\n{ASK}<|end|>\n<|assistant|>\n{{}}<|end|>",
    f"### Human: {ASK}\n### Assistant: {{}}",
    f"### Instruction:\n{ASK}\n\n### Response:\n{{}}",
    "Question: what is shown? Answer: {}",
    "Assistant: {}",
    "{}\nUser: And the sky?\nAssistant: It is blue.",
    f"{ASK}\n{{}}",
    "<image>Write a one-sentence caption for this image. {}",
    "caption en\n{}",
    f"Look carefully.\nUser: {ASK}\nAssistant: {{}}",
    f"Prompt: {ASK}\nResponse: {{}}",
    "Q: What is this?\nA: {}",
    "{}\n\nUSER: thanks",
    # Markdown, labels and JSON
    "**Caption:** {}",
    "**Caption**: {}",
    'Caption: "{}"',
    "A **black** dog *runs* on `grass`.",
    "A __black__ dog runs on [grass](https://example.com/grass).",
    "**{}**",
    "**{}",
    "\\boxed{{{}}}",
    '**Caption:**\n"{}"\n\nLet me know if you want more!',
    '{{"result": {{"caption": "{}", "objects": ["dog"',
    "## Image description\n\n{}",
    "# {}",
    "- {}",
    "> {}",
    "Sure! Here is a caption for the image:\n\n“{}”",
    '```json\n{{"caption": "{}"}}\n```',
    '```json {{"caption": "{}"}} ```',
    'Here you are:\n```JSON\n{{"title": "Dog", "description": "{}", "tags": ["a"]}}\n```\nEnjoy!',
    '{{"caption": "{}"}}',
    "{{'<CAPTION>': '{}'}}",
    "```\n{}\n```",
    "```text\n{}",
    f"User: {ASK}\nAssistant: <think>A park.</think>\n**Caption:** {{}}<|im_end|>",
    # Annotations
    "[/EN#12/animals A black dog] runs on [/EN#13/scene/other grass].",
    "<grounding><phrase>A black dog</phrase><object><patch_index_0044></object> runs on grass.",
    "<ref>A black dog</ref><box>(1,2),(3,4)</box> runs on grass.",
    "A black dog [[100,200,300,400]] runs on grass [0.1, 0.2, 0.9, 1.0].",
    "A black dog<loc_1><loc_20> runs on grass.",
    "<p>A <b>black</b> dog</p> [SEG] runs on grass.",
]
PLAIN = [
    "a dog and a <unk> meet <PERSON>",
    "A shop assistant: smiling at the user: a man",
    "A man and his assistant\nat a desk",
    "Model: a woman in a red dress",
    "User holding a phone next to an assistant in a shop",
    'A sign that says "Caption: this" and 5 * 3 * 2',
    '"A dog runs."',
    'A whiteboard reads "Question: 2+2 Answer: 4"',
    "Slide with Question: why and Answer: because",
    "A badge reads ASSISTANT: Jane",
    "What is shown in the picture is a dog. It runs.",
    "A screen shows the list [1, 2, 3, 4] and a [start] button",
    "A sign reads f**k and sh**",
    "A board with the question: why? and an answer",
    "A f***ing big snake_case_name on a #1 shirt",
    "#1 fan of the team [sic] {wow}",
    "The start of a race, and the end",
    "SOS written in the sand",
    "A camera by Canon, the EOS",
    "What a view in this picture. A lake lies below",
    "Description of a painting on a wall",
    "-5 degrees on a sign, I <3 it > all",
    "A sign that reads THINK [think] again",
]


@pytest.mark.parametrize("form", WRAPPED, ids=range(len(WRAPPED)))
def test_it_comes_off_results_and_references_alike(form):
    text = form.format(CLEAN)
    assert read_results({1: text}) == read_references({1: text}) == {"1": [CLEAN]}


@pytest.mark.parametrize("text", PLAIN)
def test_a_caption_that_only_looks_so_is_kept(text):
    clean = Cleaner()
    assert (clean(text, ""), clean.changed) == (" ".join(text.split()), 0)


PIECES = sorted({piece for form in WRAPPED if len(form) < 200 for piece in form.split("{}")})
SIGNS = [*'*_`<>[]{}#:\n -"', "**", "```", "user", "assistant", "caption", "a dog", "e", "\u0301"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES + SIGNS * 3), max_size=8).map("".join))
def test_cleaning_twice_is_cleaning_once(text):
    again = Cleaner()
    once = Cleaner()(text, "")
    assert (again(once, ""), again.changed) == (once, 0)


@pytest.mark.data
def test_no_caption_of_val2014_flickr8k_or_a_published_system_is_changed(data):
    texts = [a["caption"] for a in read_json(data / "coco/captions_val2014.json")["annotations"]]
    lines = read_text(data / "flickr8k/Flickr8k.token.txt").splitlines()
    texts += (line.partition("\t")[2] for line in lines)
    texts += (each["caption"] for each in read_json(data / "systems/karpathy_test_sparse.json"))
    clean = Cleaner()
    assert [text for text in texts if clean(text, "") != " ".join(text.split())] == []
    assert len(texts) > 248_000 and not clean.changed


def test_reasoning_that_never_ends_leaves_no_caption():
    assert read_results({1: "<think>The picture seems to show a"}) == {"1": [""]}


def test_a_records_own_prompt_comes_off_unless_it_begins_the_caption():
    asked, begun = "Tell me what you see.", "a photo of"
    results = [
        {"image_id": 1, "prompt": f"<image>\n{asked}", "caption": f"{asked} {CLEAN}"},
        {"image_id": 2, "prompt": begun, "caption": f"{begun} a cat"},
    ]
    assert read_results(results) == {"1": [CLEAN], "2": ["a photo of a cat"]}


def test_what_was_changed_is_counted_with_an_example(caplog):
    results = {1: "<think>Hm</think>**A** dog", 2: "A cat", 3: "A *bus*"}
    details = read_matched({"r": results}, {1: "<s>A dog", 2: "A cat", 3: "A bus"}).details["r"]
    assert details["cleaned"] == {
        "captions": 2,
        "kinds": {"reasoning": 1, "Markdown": 2},
        "example": {"before": results[1], "after": "A dog"},
    }
    assert details["references_cleaned"]["captions"] == 1
    assert "r: cleaned 2 of its captions" in caplog.text and "--raw" in caplog.text


def test_raw_keeps_the_text():
    assert read_results({1: "<s>A  **dog**"}, ReadOptions(raw=True)) == {"1": ["<s>A **dog**"]}


@pytest.mark.parametrize("piece", ["*a ", "<think>", "[", "user ", "<s>", "caption: ", "`", "\n"])
def test_a_model_that_repeats_itself_is_read_or_refused(piece):
    try:
        assert len(Cleaner()("A dog " + piece * 5000, "line 1")) <= 10_000
    except CaptioningError as error:
        assert "the limit is 10,000" in str(error)


def lines(*texts):
    files = {f"{n}.txt": text for n, text in enumerate(texts)}
    return files | {f"{n}.png": b"" for n in range(len(texts))}


def test_flickr30k_entities_has_a_caption_a_line(tmp_path):
    text = (
        "[/EN#12/animals A dog] runs on [/EN#13/scene grass] .\n[/EN#12/animals A puppy] plays .\n"
    )
    assert read_references(write(tmp_path / "d", lines(text))) == {
        "0.png": ["A dog runs on grass .", "A puppy plays ."]
    }


@pytest.mark.parametrize(
    "text",
    [
        "A black dog runs across the\ngrass in a park.",
        "A black dog runs across\na lawn while children\nwatch from a bench.",
        "a black dog,\ngrass, sunny day,\nhigh quality",
        "A dog runs on grass. It is black and\nhas a red collar.\n\nThe sky is blue.\n",
        "a dog runs on grass\nwhile children watch",
        "A dog runs past the\nEiffel Tower.",
    ],
)
def test_lines_that_run_on_are_one_caption(tmp_path, text):
    found = read_references(write(tmp_path / "d", lines(text, "A cat.")))
    assert found["0.png"] == [" ".join(text.split())]


def test_a_chat_models_answer_in_a_text_file_is_one_caption(tmp_path):
    texts = lines(
        f"<think>\nA park.\nA dog.\n</think>\n{CLEAN}", json.dumps({"text": CLEAN}, indent=1)
    )
    assert list(read_results(write(tmp_path / "d", texts)).values()) == [[CLEAN]] * 2


@pytest.mark.parametrize(
    "texts",
    [
        ["A dog runs on grass.\n\nA fence stands behind it."],
        ["A dog runs on grass.\nIt has a red collar."],
        ["A dog runs on grass.\nThe sky is blue."],
        ["A dog runs. Trees stand by.\nLight falls. Leaves lie about."],
        ["A dog runs across the\ngrass.", "A cat naps.\nA kitten sleeps."],
    ],
)
def test_lines_that_could_be_either_are_settled_by_an_option(tmp_path, texts):
    folder = write(tmp_path / "d", lines(*texts))
    with pytest.raises(CaptioningError, match=r"(?s)0\.txt has several lines.*--text-files whole"):
        read_references(folder)
    for choice, count in (("whole", 1), ("lines", 2)):
        assert len(read_references(folder, ReadOptions(text_files=choice))["0.png"]) == count


@pytest.mark.parametrize(
    "text",
    ["a bird with red wings\nthis bird is red", "A dog runs.\nThe dog is running.", "A dog\nA pup"],
)
def test_lines_that_stand_alone_are_a_caption_each(tmp_path, text):
    assert read_references(write(tmp_path / "d", lines(text)))["0.png"] == text.split("\n")
