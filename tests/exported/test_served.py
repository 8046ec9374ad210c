"""`captioning caption --endpoint`, against a mock server on the loopback interface."""

import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest
from chat_server import chat_server, completion, failure
from conftest import ROOT
from PIL import ExifTags, Image

from captioning.base.extras import EXTRAS
from captioning.base.protocol import PROMPTS
from captioning.cli import main
from captioning.exported.served.answer import Answer
from captioning.exported.served.endpoint import Endpoint

KEY = "sk-made/up+for-the-tests"


@pytest.fixture
def server():
    with chat_server() as server:
        yield server


@pytest.fixture
def photos(tmp_path, monkeypatch):
    """Makes pictures whose widths, and names, are 1 to `count`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CAPTIONING_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (folder := tmp_path / "photos").mkdir()

    def make(count):
        for width in range(1, count + 1):
            Image.new("RGB", (width, 4), "red").save(folder / f"{width}.png")
        return folder

    return make


@pytest.fixture
def caption(server, photos, capsys):
    """Runs the command. `asked` has the widths of the pictures that this run sent."""

    def run(*options, output=("--json",)):
        server.requests.clear()
        error = ""
        try:
            main(["caption", "photos", "--endpoint", server.url, "--model=m", *output, *options])
        except SystemExit as stop:
            error = stop.code
        out, err = capsys.readouterr()
        asked = sorted(request.width for request in server.requests)
        results = json.loads(out) if out and output else None
        return SimpleNamespace(out=out, err=err, error=error, asked=asked, results=results)

    return run


def test_requests_run_at_once_and_results_keep_the_pictures_order(server, photos, caption):
    photos(6)
    together, reply = threading.Barrier(3, timeout=5), server.reply
    server.reply = lambda request: (together.wait(), reply(request))[1]
    done = caption("--concurrency=3", "--retries=0", "--prompt=brief")
    assert not done.error
    assert [(r["image_id"], r["caption"]) for r in done.results] == [
        (f"{n}.png", f"A dog of width {n}.") for n in range(1, 7)
    ]
    sent, settings = server.requests[0], {"model": "m", "temperature": 0, "max_tokens": 64}
    assert (sent.path, sent.key) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert sent.body.pop("messages")[0]["content"][1]["text"] == PROMPTS["brief"]
    assert sent.body == settings
    recorded = settings | {"endpoint": server.url, "prompt": PROMPTS["brief"]}
    assert done.results[0]["protocol"].items() >= recorded.items()
    assert done.results[0]["served_model"] == "mock-1"


def test_a_picture_is_sent_upright_and_small_and_without_metadata(server, photos, caption):
    folder, exif = photos(0), Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "me"
    Image.new("CMYK", (2048, 64)).save(folder / "a.jpg", exif=exif, comment="private")
    shutil.copy(folder / "a.jpg", folder / "copy.jpg")
    (folder / "broken.jpg").write_text("no picture")
    done = caption()
    (image,) = (request.image for request in server.requests)
    assert (image.size, image.mode) == ((32, 1024), "RGB")
    assert not image.getexif() and "comment" not in image.info
    assert [r["image_id"] for r in done.results] == ["a.jpg", "copy.jpg"]
    assert "cannot read the image photos/broken.jpg" in done.err and "1 of 3" in done.error


def test_a_rerun_asks_only_for_what_could_have_another_answer(server, photos, caption, tmp_path):
    folder = photos(2)
    first, again = caption(), caption("--concurrency=1", "--timeout=9", "--prompt=sentence")
    assert (first.asked, again.asked, again.out) == ([1, 2], [], first.out)
    assert "2 of 2 answers are in" in again.err
    next(tmp_path.glob("cache/served/*/*/*.json")).write_text('{"text": 1')
    assert len(caption().asked) == 1
    Image.new("RGB", (7, 4)).save(folder / "2.png")
    assert caption().asked == [7]
    extra = '--extra-body={"max_tokens": null, "stop": ["."]}'
    for change in (
        "--model=n",
        "--prompt=Hi",
        "--max-tokens=9",
        f"--endpoint={server.url}2",
        extra,
    ):
        assert caption(change).asked == [1, 7], change
    assert server.requests[0].body.keys() == {"model", "messages", "temperature", "stop"}


def test_429s_and_time_outs_are_retried_and_what_still_fails_is_left_for_a_rerun(
    server, photos, caption
):
    photos(5)
    reply = server.reply

    def busy(request):
        tries = sum(each.width == request.width for each in server.requests)
        if request.width == 2:
            server.closing.wait(5)
        faults = {3: failure(429, "Slow down."), 4: (200, "<html>"), 5: completion("A", "error")}
        return (
            failure(429)
            if tries == 1 and request.width == 1
            else faults.get(request.width) or reply(request)
        )

    server.reply = busy
    done = caption("--retries=1", "--timeout=0.5")
    assert done.asked == [1, 1, 2, 2, 3, 3, 4, 5]
    assert [r["image_id"] for r in done.results] == ["1.png"] and "4 of 5 pictures" in done.error
    assert "2.png: no answer within --timeout 0.5" in done.err
    assert "3.png: the server answered with status 429" in done.err and "Slow down." in done.err
    assert "4.png: the reply is no chat completion: <html>" in done.err
    server.reply = reply
    done = caption()
    assert (done.asked, len(done.results), done.error) == ([2, 3, 4, 5], 5, "")


@pytest.mark.parametrize(
    ("status", "requests", "words"),
    [(401, 1, "OPENAI_API_KEY was not accepted"), (404, 1, "ends in /v1"), (500, 10, "in a row")],
)
def test_a_server_that_answers_nothing_stops_the_run(
    server, photos, caption, status, requests, words
):
    photos(12)
    server.reply = lambda _: failure(status)
    done = caption("--concurrency=1", "--retries=0")
    assert (len(done.asked), done.out) == (requests, "") and words in done.error


def test_a_server_that_is_gone_is_named(server, photos, caption):
    photos(1)
    server.shutdown()
    server.server_close()
    assert f"cannot reach {server.url}" in caption("--retries=0").error


def test_refused_and_cut_answers_are_counted_and_never_scored(
    server, photos, caption, tmp_path, capsys
):
    photos(10)
    replies = {
        1: completion(None, refusal="No cats."),
        2: completion("A cat", "content_filter"),
        3: failure(400, code="content_policy_violation"),
        4: completion("I’m sorry, but I can’t describe this cat."),
        5: completion("A cat and a", "length"),
    }
    parts = completion([{"type": "thinking"}, {"type": "text", "text": "A dog"}])
    server.reply = lambda request: replies.get(request.width, parts)
    done = caption(output=["--plain-json"])
    assert not done.error and "4 of 10 answers were refused" in done.err
    assert "1 of 10 answers were cut off" in done.err
    refusal = {"image_id": "1.png", "caption": "", "refused": True, "refusal": "No cats."}
    assert refusal in done.results
    (tmp_path / "results.json").write_text(done.out)
    true = {f"{n}.png": [f"A cat number {n}"] for n in range(1, 11)}
    (tmp_path / "true.json").write_text(json.dumps(true))
    score = ["score", "results.json", "--references=true.json", "--metrics=diversity"]
    main([*score, "--json"])
    scores = json.loads(capsys.readouterr().out)
    assert (scores["refused"], scores["cut"], scores["images"]) == (4, 1, 10)
    assert scores["mean_length"] == 1  # five captions of two words, and five empty ones
    main(score)
    assert "refused 4 of the pictures" in " ".join(capsys.readouterr().out.split())
    lines = caption(output=())
    assert lines.asked == [] and "cat" not in lines.out and "photos/5.png\t\n" in lines.out


def test_a_refusal_in_plain_words_is_told_from_a_caption():
    refusals = [
        "Sorry, I cannot assist with this request.",
        "I'm unable to view images, but I can help with text.",
        "<think>A face.</think>I can't identify people in pictures.",
        "As an AI language model, I cannot see images.",
        "I won't describe this image because it shows violence.",
    ]
    captions = [
        "I can't identify people, but the picture shows a man on a bike.",
        "I can't believe how small this dog is!",
        'A sign says "Sorry, I cannot help you".',
        "Sorry dog sits by a torn pillow.",
    ]
    assert [text for text in (*refusals, *captions) if Answer(text).is_refused] == refusals


def test_a_key_that_the_server_echoes_reaches_no_file_or_log(
    server, photos, caption, tmp_path, caplog
):
    photos(4)
    for name in ("root", "openai"):
        caplog.set_level(logging.DEBUG, name)
    replies = {
        1: completion(f"A dog and {KEY}"),
        2: failure(500, "x" * 265 + KEY),  # the message is shortened in the middle of the key
        3: (400, KEY.replace("/", "\\/")),
        4: (200, KEY.replace("/", "%2f").replace("+", "%2B")),
    }
    server.reply = lambda request: replies[request.width]
    runs = [caption("--retries=1")]
    server.reply = lambda _: failure(401, f"Incorrect key: {KEY[:12]}***")
    runs.append(caption())
    assert runs[0].err.count("[API key]") == 3 and "[API key]" in caplog.text
    files = [path.read_text() for path in tmp_path.glob("cache/**/*.json")]
    said = [text for run in runs for text in (run.out, run.err, run.error)]
    assert len(files) == 2 and "sk-made" not in "".join([*files, *said, caplog.text])


def test_a_server_may_need_no_key_and_a_placeholder_is_left_in_captions(
    server, photos, caption, monkeypatch
):
    photos(1)
    monkeypatch.delenv("OPENAI_API_KEY")
    assert not caption().error and server.requests[0].key is None
    monkeypatch.setenv("OPENAI_API_KEY", "dog")
    assert caption("--model=n").results[0]["caption"] == "A dog of width 1."
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\nmore")
    done = caption("--model=o")
    assert "a line break" in done.error and KEY not in done.error and not done.asked


def test_a_key_that_would_leave_the_machine_in_the_clear_is_warned_of(photos, caplog):
    for url in ("http://localhost/v1", "http://[::1]/v1", "https://a.invalid", "http://b.invalid"):
        Endpoint.checked(url)  # which opens no connection
    assert caplog.messages == ["OPENAI_API_KEY is sent to b.invalid without encryption"]


def test_bad_options_are_errors_before_any_request(server, photos, caption):
    photos(1)
    errors = {
        "--top=2 --tiles --device=cpu": "--top, --device, --tiles cannot be used with --endpoint",
        "--explain=a.html": "--explain cannot",
        "--concurrency=0": "at least 1",
        "--timeout=nan": "above 0",
        "--max-tokens=0": "at least 1",
        "--extra-body={": "not JSON",
        "--extra-body=[]": "a JSON object",
        '--extra-body={"stream":true}': "cannot set stream",
        '--extra-body={"max_tokens":1} --max-tokens=2': "both set",
        "--endpoint=": "base URL",
        f"--endpoint={server.url.removeprefix('http://')}": "base URL",
        f"--endpoint={server.url}/chat/completions": "leave out",
        f"--endpoint={server.url.replace('//', '//me:hunter2@')}": "Give the key in",
        f"--endpoint={server.url}?key=hunter2": "Give the key in",
        f"--endpoint={server.url}/{KEY}": "Give the key in",
    }
    for options, words in errors.items():
        done = caption(*options.split())
        assert words in done.error and not done.asked, options
        assert "hunter2" not in done.error and KEY not in done.error
    with pytest.raises(SystemExit, match="--retries can be used only with --endpoint"):
        main(["caption", "photos", "--model=a/b", "--retries=0"])


@pytest.mark.slow
def test_it_needs_no_torch_and_ctrl_c_keeps_the_answers_so_far(server, photos, caption):
    photos(4)
    stuck, reply = threading.Event(), server.reply

    def two_answers(request):
        if len(server.requests) > 2:
            stuck.set()
            server.closing.wait(60)
        return reply(request)

    server.reply = two_answers
    absent = [name for extra, names in EXTRAS.items() if extra != "served" for name in names]
    script = (
        f"import signal, sys; sys.modules.update(dict.fromkeys({absent})); "
        "signal.signal(signal.SIGINT, signal.default_int_handler); import captioning.__main__"
    )
    options = ["caption", "photos", "--endpoint", server.url, "--model=m", "--concurrency=1"]
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-c", script, *options]
    with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True) as process:
        assert stuck.wait(30), process.communicate()[1]
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=10)[1] and process.returncode == 130
    answered = {request.width for request in server.requests[:2]}
    server.reply = reply
    assert caption().asked == sorted({1, 2, 3, 4} - answered)
