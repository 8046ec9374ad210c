"""Examples, and `report.html` in a browser."""

import json
import random
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from screens import both_screens, fits, is_phone

from captioning.benchmark.concepts import Concepts
from captioning.evaluation.config import EvaluateConfig
from captioning.evaluation.controls import ControlSample
from captioning.evaluation.scoring import Scorer
from captioning.language.parsers import ParseConfig
from captioning.reporting import browser
from captioning.reporting.cases import HIT, SystemCaptions, gather_cases
from captioning.reporting.examples import examples_page

HOSTILE = '🐕 </script><img src=x onerror="document.title=0"> $data: a Black dog | **runs**'
BUSES = {f"f{number}": ["a bus"] for number in range(30)}
REFERENCES = {
    "1": ["A black dog runs."],
    "2": ["A black dog naps.", "A red bus."],
    "3": ["A brown dog."],
    "4": ["A black woman."],
}
FIRST = {"1": ["a dog", "a black dog"], "2": ["a red bus"], "3": [""], "4": ["a man"]}
SECOND = {"1": [HOSTILE], "2": ["a black dog"], "3": ["the puppy is black"], "4": ["a black dog"]}
PAIRS = Concepts().pairs(["black_dog", "red_bus"])


def scorer(references, targets=PAIRS, **options):
    return Scorer(references, targets, EvaluateConfig(["recall"], top=2), ParseConfig(), **options)


@pytest.fixture
def cases(tmp_path):
    Image.new("RGB", (600, 300), "teal").save(tmp_path / "a.png")
    systems = {
        "updown": SystemCaptions("UpDown", FIRST | BUSES),
        "analogy": SystemCaptions(
            "RAC", SECOND | BUSES, {"1": [("9", "a black bus")]}, seeds=[4, 5]
        ),
    }
    pictures = dict.fromkeys([*REFERENCES, *BUSES, "9"], tmp_path / "a.png")
    return gather_cases("Held-out pairs", scorer(REFERENCES | BUSES), systems, pictures)


def test_examples_mark_the_matched_words_and_show_no_reference_or_photograph(cases, tmp_path):
    page = examples_page("own", {"common": cases}, False, tmp_path / "out")
    assert re.search(r"\| RAC +\| +2 of 2 \| +0 of 2 \| +1 of 1 \| +1 of 1 \|", page)
    assert re.search(r"\| hit +\| 1 +\|.*\\<img.* a \*\*Black\*\* \*\*dog\*\* \\\| \\\*", page)
    assert "**miss**. Image: 2; RAC: a black dog; UpDown: a **red** **bus**." in page
    assert re.search(r"\| noun false alarm +\| 3 +\| the \*\*puppy\*\* is \*\*black\*\* ", page)
    assert "naps" not in page and "![" not in page and not (tmp_path / "out/plots").exists()
    counts = (tmp_path / "out/tables/counts.csv").read_text()
    assert "common,updown,2,black_dog,hit,1,2\n" in counts
    turned = replace(cases, references=dict(reversed(cases.references.items())))
    assert examples_page("own", {"common": turned}, False, tmp_path) == page


def test_a_system_with_its_own_rule_has_its_own_outcomes():
    said = {"1": ["A dog runs. It is black."]}
    systems = {
        "strict": SystemCaptions("", said, rule="benchmark"),
        "prose": SystemCaptions("", said),
    }
    cases = gather_cases("", scorer(REFERENCES), systems, {})
    assert [cases.having(key, "black_dog", HIT) for key in systems] == [[], ["1"]]
    assert cases.marks_of("prose")[said["1"][0]] == {"black_dog": [(2, 5), (18, 23)]}


def test_a_large_run_gets_a_sample_with_every_pair_and_whole_counts(cases, tmp_path, monkeypatch):
    noise = np.random.default_rng(0).integers(256, size=(300, 300, 3), dtype=np.uint8)
    Image.fromarray(noise).save(tmp_path / "a.png")
    monkeypatch.setattr(browser, "MOST_IMAGES", 10)
    monkeypatch.setattr(browser, "MOST_BYTES", 100_000)
    browser.write_browser("", [], {"common": cases}, tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text()
    data = json.loads(re.search('id="data">(.*?)</script>', text)[1])
    (split,) = data["splits"]
    assert len(split["images"]) == 10 and "10 of 34" in split["sample"]
    assert {"1", "2"} <= {data["texts"][image] for image in split["images"]}
    assert split["systems"][0]["counts"]["1"]["red_bus"]["noun false alarm"] == [0, 30, "0.0"]
    assert len(re.search('(?s)id="pictures">(.*?)</script>', text)[1].splitlines()) == 11
    assert len(text.encode()) <= 100_000


def visit(tab, folder, splits):
    """The page's clock moves only when a test moves it."""
    tab.add_init_script("window.now = 0; performance.now = () => now")
    browser.write_browser("<b>Report</b>", [HOSTILE], splits, folder / "report.html")
    tab.goto((folder / "report.html").as_uri())


def shown(tab):
    assert fits(tab)
    return sorted(tab.locator("article h2").all_text_contents())


def change_address(tab, address):
    tab.evaluate(
        "address => new Promise(done => { onhashchange = done; location.hash = address })", address
    )


def texts(tab, selector):
    return tab.locator(selector).all_text_contents()


@pytest.mark.slow
@both_screens
def test_filters_and_search_find_pictures_and_captions_stay_text(cases, tmp_path, tab):
    asked = []
    tab.on("request", lambda request: asked.append(request.url.partition(":")[0]))
    visit(tab, tmp_path, {"common": cases})
    assert texts(tab, "#b option") == ["UpDown", "RAC, seed 4"]
    tab.select_option("#of-a", "hit")
    tab.select_option("#of-b", "hit")
    assert shown(tab) == []  # each has a hit on picture 2, but for another pair
    tab.select_option("#of-a", "miss")
    assert shown(tab) == ["1", "2"] and not any("red_bus" in tag for tag in texts(tab, ".tag"))
    tab.fill("#search", "RUN*")
    assert (shown(tab), texts(tab, ".caption")) == (["1"], ["a dog", HOSTILE])
    assert texts(tab, ".b mark") == ["Black", "dog", "runs"]
    assert texts(tab, ".tag") == ["miss: black_dog", "hit: black_dog"]
    assert texts(tab, ".references li, .prototypes li") == ["a black bus", "A black dog runs."]
    widths = "Promise.all([...document.images].map(i => i.decode().then(() => i.naturalWidth)))"
    assert tab.evaluate(widths) == [256, 72]
    for address, expected in (
        ("search=man", ["4"]),
        ("search=man&within=references", []),  # they have "woman"
        ("search=brown+dog", ["3"]),
        ("search=brown_dog", ["3"]),  # no pair of this split
        ("search=Black_Dog&within=b", ["1", "2", "3", "4"]),  # 3 has "the puppy is black"
        ("search=black+dog&within=b", ["1", "2", "4"]),
        ("search=(%5B%5C", []),
        ("of-a=hit&pair=black_dog&captions=2", ["1"]),
        ("of-b=noun+false+alarm&a=nobody&page=7", ["3"]),
    ):
        change_address(tab, address)
        assert shown(tab) == expected, address
    assert tab.locator(".a .caption").bounding_box()["height"] > 0  # though it is empty
    assert (tab.title(), set(asked) - {"data"}) == ("<b>Report</b>", {"file"})


@pytest.mark.slow
@both_screens
def test_a_view_can_be_reloaded_sent_and_reached_by_back(cases, tmp_path, tab):
    def view(page=tab):
        values = page.evaluate("[...document.forms[0].elements].map(control => control.value)")
        return values, page.inner_text("#status"), shown(page)

    other = replace(cases, title="Other", systems={"analogy": cases.systems["analogy"]})
    visit(tab, tmp_path, {"common": cases, "other": other})
    press, views = tab.tap if is_phone(tab) else tab.click, [view()]
    for step, status in (
        (lambda: tab.press("#pair", "ArrowRight"), "Pictures 21 to 34 of 34."),
        (lambda: tab.select_option("#pair", "black_dog"), "Pictures 1 to 4 of 4."),
        (lambda: tab.type("#search", "dog"), "Pictures 1 to 4 of 4."),
        (lambda: press("article img >> nth=0"), "Picture 1 of 4."),
        (lambda: tab.press("#a", "ArrowRight"), "Picture 2 of 4."),
        (lambda: press("#next"), "Picture 3 of 4."),
        (lambda: press("#close"), "Pictures 1 to 4 of 4."),
        (lambda: tab.select_option("#split", "other"), "Pictures 1 to 4 of 4."),
    ):
        step()
        views.append(view())
        assert views[-1][1] == status
    assert views[1][0] == views[0][0] and views[5][0] == views[4][0]  # no arrow changed a menu
    for expected in views[-2::-1]:
        tab.go_back()
        assert view() == expected
        if expected is views[5]:
            tab.reload()
            colleague = tab.context.new_page()
            colleague.goto(tab.url)
            assert view() == view(colleague) == expected


@pytest.mark.slow
def test_back_returns_to_each_search_however_it_was_ended(cases, tmp_path, tab):
    visit(tab, tmp_path, {"common": cases})
    tab.type("#search", "dog")
    tab.keyboard.press("ControlOrMeta+a")
    tab.keyboard.type("bus")
    tab.evaluate("now += 5000")
    for key in ["Backspace"] * 3 + [*"red", "Enter"]:
        tab.keyboard.press(key)
    tab.focus("#search")
    for key in ("End", *" bus"):
        tab.keyboard.press(key)
    for expected in ("red bus", "red", "bus", "dog"):
        assert tab.input_value("#search") == expected
        tab.go_back()
    assert tab.input_value("#search") == "" and tab.url.endswith("report.html")


@pytest.mark.slow
@both_screens
def test_escape_and_back_return_to_the_picture_in_the_list(cases, tmp_path, tab):
    def is_in_view(name):
        decoded = "Promise.all([...document.images].map(image => image.decode()))"
        tab.evaluate(f"{decoded}.then(() => new Promise(requestAnimationFrame))")
        top = tab.get_by_role("heading", name=name, exact=True).bounding_box()["y"]
        return len(shown(tab)) > 1 and 50 < top < tab.viewport_size["height"]

    visit(tab, tmp_path, {"common": cases})
    name = texts(tab, "article h2")[12]
    tab.click("article h2 >> nth=12")
    tab.go_back()
    assert is_in_view(name)
    tab.click("article h2 >> nth=19")
    for _ in range(6):  # into the second page
        tab.keyboard.press("ArrowRight")
    (name,) = shown(tab)
    tab.keyboard.press("Escape")
    assert is_in_view(name) and tab.inner_text(":focus").strip() == name


@pytest.mark.slow
def test_the_page_names_each_part_of_the_address_that_it_ignores(cases, tmp_path, tab):
    visit(tab, tmp_path, {"common": cases})
    change_address(tab, "split=x&a=<b>nobody&pair=blue_cat&system=analogy&page=9&b=&of-b=")
    assert [text.partition(" The settings")[0] for text in texts(tab, "[role=alert] p")] == [
        "There is no “x” under Split, so the page shows “Held-out pairs”.",
        "There is no “<b>nobody” under System A, so the page shows “UpDown”.",
        "There is no “blue_cat” under Pair, so the page shows “Any”.",
        "The address has “system”, which is no setting of this page.",
        "There is no page “9”, so this is page 2.",
    ]
    tab.select_option("#pair", "red_bus")
    assert tab.inner_text("[role=alert]") == ""


# Follows each count's link, and gives its pair, its text and the length of its list.
FOLLOW_COUNTS = """() => [...document.querySelectorAll("table a")].map(link => {
  const asked = new URLSearchParams(link.hash.slice(1));
  return [link.closest("table").className, asked.get("pair"), asked.get("of-a") ?? asked.get("of-b"),
          link.parentElement.textContent, link.hash];
}).map(found => {
  go(found.pop());
  return [...found, Number(document.getElementById("status").textContent.match(/of (\\d+)/)?.[1] ?? 0)];
})"""
RATES = {
    "hit": "R",
    "noun false alarm": "noun_false_alarms",
    "modifier false alarm": "modifier_false_alarms",
    "false alarm": "false_alarms",
}


@pytest.mark.slow
@pytest.mark.parametrize("targets", [PAIRS, [Concepts().concept("bus")]], ids=["pairs", "rare"])
def test_each_count_is_the_scores_figure_and_the_length_of_its_list(tmp_path, tab, targets):
    rng, images = random.Random(0), list(map(str, range(60)))
    phrases = [f"a {a} {n}" for a in ("black", "red", "small") for n in ("dog", "bus", "cat")]
    references, a, b = ({image: rng.sample(phrases, 2) for image in images} for _ in range(3))
    scoring = scorer(references, targets, scored=images[:40], control_sample=ControlSample(12))
    results = {"a": a, "b": {image: b[image] for image in images[::2]}}  # as for an external sample
    scores = {key: scoring({key: own})[key] for key, own in results.items()}
    systems = {key: SystemCaptions(key, own) for key, own in results.items()}
    visit(tab, tmp_path, {"": gather_cases("", scoring, systems, {})})
    for depth in ("1", "2"):
        tab.select_option("#captions", depth)
        cells = tab.evaluate(FOLLOW_COUNTS)
        assert len(cells) == (16 if targets is PAIRS else 6)
        for key, pair, outcome, text, listed in cells:
            rate = scores[key].estimates[f"{RATES.get(outcome, 'R')}@{depth}/pair/{pair}"].value
            rate = 1 - rate if outcome == "miss" else rate
            sizes = scores[key].details.get(f"{outcome.split()[0]}_images")
            size = sizes[pair] if sizes else scores[key].pairs[pair]["images"]
            size = scores[key].images - size if outcome == "false alarm" else size
            assert text == f"{round(rate * size)} of {size} {100 * rate:.1f}%"
            assert listed == round(rate * size)
