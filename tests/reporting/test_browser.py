"""Examples, and `report.html` in a browser."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from captioning.benchmark.concepts import Concepts
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig
from captioning.reporting import browser
from captioning.reporting.cases import Said, gather_cases
from captioning.reporting.examples import examples_page

HOSTILE = '🐕 </script><img src=x onerror="document.title=0"> HERE: a Black dog | **runs**'
REFERENCES = {"1": ["A black dog runs."], "2": ["A black dog naps."], "3": ["A brown dog."]}
FIRST = {"1": ["a dog", "a black dog"], "2": ["a dog"], "3": ["a dog"]}
SECOND = {"1": [HOSTILE], "2": ["a black cat and a dog"], "3": ["the puppy is black"]}
PARSER = CachedParser(ParseConfig())
FILLERS = [f"f{number}" for number in range(30)]


@pytest.fixture
def cases(tmp_path):
    def filled(given):
        return given | {image: ["a bus"] for image in FILLERS}

    Image.new("RGB", (600, 300), "teal").save(tmp_path / "a.png")
    systems = {
        "updown": Said("UpDown", filled(FIRST)),
        "analogy": Said("RAC", filled(SECOND), {"1": [("9", "a black bus")]}),
    }
    pictures = dict.fromkeys([*filled(REFERENCES), "9"], tmp_path / "a.png")
    pairs = Concepts().pairs(["black_dog", "red_bus"])
    return gather_cases("Held-out pairs", pairs, filled(REFERENCES), systems, PARSER, pictures)


def test_examples_mark_the_matched_words_and_show_no_reference_or_photograph(cases, tmp_path):
    page = examples_page("own", {"common": cases}, False, tmp_path / "out")
    assert "1 hit, 1 miss, 1 false alarm." in page
    assert re.search(r"\| hit +\| 1 +\|.*\\<img.* a \*\*Black\*\* \*\*dog\*\* \\\| \\\*", page)
    assert re.search(r"\| miss +\| 2 +\| a black cat and a dog +\| a dog ", page)
    assert re.search(r"\| false alarm \| 3 +\| the \*\*puppy\*\* is \*\*black\*\* ", page)
    assert "naps" not in page and "![" not in page and not (tmp_path / "out").exists()
    turned = replace(cases, references=dict(reversed(cases.references.items())))
    assert examples_page("own", {"common": turned}, False, tmp_path) == page


def test_prose_has_its_own_outcomes():
    said = {"3": ["A dog runs. It is black."]}
    systems = {"plain": Said("", said), "prose": Said("", said, prose=True)}
    cases = gather_cases("", Concepts().pairs(["black_dog"]), REFERENCES, systems, PARSER, {})
    assert [cases.outcome(key, "3", "black_dog") for key in systems] == [None, "false alarm"]
    assert cases.marks_of("prose") == {said["3"][0]: {"black_dog": [(2, 5), (18, 23)]}}


def test_a_large_run_gets_a_sample_with_every_pair_within_the_size(cases, tmp_path, monkeypatch):
    noise = np.random.default_rng(0).integers(256, size=(300, 300, 3), dtype=np.uint8)
    Image.fromarray(noise).save(tmp_path / "a.png")
    monkeypatch.setattr(browser, "MOST_IMAGES", 10)
    monkeypatch.setattr(browser, "MOST_BYTES", 100_000)
    browser.write_browser("", [], [cases], tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text()
    data = json.loads(re.search('id="data">(.*?)</script>', text)[1])
    (split,) = data["splits"]
    assert (len(split["images"]), split["total"]) == (10, 33)
    assert {"1", "2"} <= {data["texts"][image] for image in split["images"]}
    assert len(re.search('(?s)id="pictures">(.*?)</script>', text)[1].splitlines()) == 11
    assert len(text.encode()) <= 100_000


@pytest.mark.slow
def test_the_page_filters_by_keyboard_on_a_phone_and_captions_stay_text(cases, tmp_path, tab):
    browser.write_browser("<b>Report</b>", [HOSTILE], [cases], tmp_path / "report.html")
    asked, faults = [], []
    tab.on("request", lambda request: asked.append(request.url.partition(":")[0]))
    tab.on("pageerror", lambda error: faults.append(error))
    tab.set_viewport_size({"width": 320, "height": 640})
    tab.goto((tmp_path / "report.html").as_uri())

    def shown():
        assert tab.evaluate("document.documentElement.scrollWidth") <= 320
        return sorted(tab.locator("article h2").all_text_contents())

    assert len(shown()) == 20
    tab.keyboard.press("ArrowRight")
    assert (len(shown()), tab.inner_text("#count")) == (13, "Images 21 to 33 of 33.")
    tab.focus("#b")
    for key in ("Tab", "ArrowDown"):
        tab.keyboard.press(key)
    assert shown() == ["1", "2", "3"]
    for key in ("Tab", "Tab", "ArrowDown"):
        tab.keyboard.press(key)
    assert shown() == ["1"]
    assert tab.locator(".caption").all_text_contents() == ["a dog", HOSTILE]
    assert tab.locator(".b mark").all_text_contents() == ["Black", "dog"]
    assert tab.locator(".tag").all_text_contents() == ["miss: black_dog", "hit: black_dog"]
    assert tab.locator(".references li, .prototypes li").all_text_contents() == [
        "a black bus",
        "A black dog runs.",
    ]
    widths = "Promise.all([...document.images].map(i => i.decode().then(() => i.naturalWidth)))"
    assert tab.evaluate(widths) == [256, 72]
    tab.select_option("#depth", "Infinity")
    assert tab.locator(".a .tag").all_text_contents() == ["hit: black_dog"]
    tab.select_option("#of-b", "false alarm")
    assert shown() == ["3"]
    assert (tab.title(), faults, set(asked) - {"data"}) == ("<b>Report</b>", [], {"file"})
