"""The study's page, in a browser."""

import json

import pytest
from screens import both_screens, fits, is_phone
from studies import SECOND, export, tallied

from captioning.study.design import Study

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return export(tmp_path_factory.mktemp("study"))


def visit(tab, folder, before=""):
    """The page's clock moves only when the rater looks at a picture."""
    tab.add_init_script(f"window.now = 0; performance.now = () => now; {before}")
    tab.goto((folder / "page.html").as_uri())
    return started(tab)


def started(tab):
    tab.wait_for_function("() => document.getElementById('position').textContent", polling=20)
    return tab


def reload(tab):
    tab.reload()
    started(tab)


def answer(tab, *keys):
    for key in keys:
        tab.evaluate("now += 2000")
        tab.keyboard.press(key)


def status(tab):
    return tab.inner_text("#position"), tab.inner_text("#progress")


def saved(tab):
    with tab.expect_download() as download:
        tab.click("#save")
    return download.value.path()


def answers_in(file):
    return [line.split(",")[2] for line in file.read_text().splitlines()[1:]]


@both_screens
def test_a_rater_votes_corrects_a_vote_and_the_last_file_is_tallied(folder, tab, capsys):
    visit(tab, folder)
    press = tab.tap if is_phone(tab) else tab.click
    for place, item in enumerate(Study.read(folder).items.values()):
        assert status(tab) == (f"Picture {place + 1} of 4", f"{place} answered")
        assert tab.locator(".caption span").all_text_contents() == list(item.captions)
        assert all(span.is_visible() for span in tab.locator(".caption span").all())  # one is empty
        assert tab.evaluate("picture.decode().then(() => picture.naturalWidth)") == 448
        assert fits(tab) and tab.is_disabled("#forward")
        tab.evaluate("now += 2000")
        press("#picture")  # or the browser takes two quick votes for a double click
        press(f"button[value='{item.captions.index(SECOND[int(item.image)]) + 1}']")
        if is_phone(tab):
            colours = "answers.map(button => getComputedStyle(button).backgroundColor)"
            assert set(tab.evaluate(colours)) == {"rgb(255, 255, 255)"}
    reload(tab)
    assert (status(tab), tab.title()) == (("Finished", "4 answered"), "Which caption is better?")
    first = saved(tab)
    assert tallied(capsys, folder, first)["subsets"]["all"]["b"] == 1

    for button in ("#back", "#back", "#back", "#forward"):
        press(button)
    assert status(tab) == ("Picture 3 of 4", "4 answered")
    assert tab.is_visible("#download")
    assert tab.locator("[aria-pressed=true]").count() == 1
    answer(tab, "4", "ArrowRight")
    assert status(tab) == ("Finished", "4 answered") and tab.is_hidden("#download")
    found = tallied(capsys, folder, saved(tab), first)
    shares = found["subsets"]["all"]
    assert (found["votes"], shares["b"], shares["equally_bad"]) == (4, 0.75, 0.25)


def test_raters_take_turns_in_one_browser_and_lose_no_vote(folder, tab, capsys):
    answer(visit(tab, folder), "1", "2")
    other_tab = visit(tab.context.new_page(), folder)
    tab.click("#next-rater")
    assert status(tab) == ("Picture 1 of 4", "0 answered") and tab.is_hidden("#next-rater")
    answer(tab, "3")
    other_tab.wait_for_function("() => ballot.number === 2", polling=20)
    assert other_tab.inner_text("[aria-current=true]") == "Rater 2"
    other_tab.close()
    reload(tab)
    assert tab.inner_text("[aria-current=true]") == "Rater 2"
    second = saved(tab)
    tab.click("text=Rater 1")
    assert status(tab) == ("Picture 3 of 4", "2 answered") and tab.is_hidden("#download")
    answer(tab, "4")
    first = saved(tab)
    assert (answers_in(first), answers_in(second)) == (["1", "2", "bad"], ["good"])
    assert tallied(capsys, folder, first, second)["raters"] == 2


def test_a_refused_download_is_not_called_saved_and_the_votes_can_be_copied(
    folder, chromium, tmp_path, capsys
):
    with chromium.new_context(offline=True, accept_downloads=False) as context:
        tab = visit(context.new_page(), folder)
        answer(tab, "1", "3")
        with tab.expect_download() as download:
            tab.click("#save")
        assert download.value.failure() and "saved" not in tab.inner_text("body")
        assert f"Look for {download.value.suggested_filename}" in tab.inner_text("#download")
        (tmp_path / "pasted.txt").write_text(tab.input_value("#text"))
    assert tallied(capsys, folder, tmp_path / "pasted.txt")["votes"] == 2


@both_screens
def test_a_double_click_or_tap_is_one_vote(folder, tab):
    visit(tab, folder)
    if is_phone(tab):
        tab.tap("[value=good]")
        tab.tap("[value=good]")
    else:
        tab.evaluate("document.onclick = () => { now += 450 }")  # a slow one
        tab.dblclick("[value=good]")
    assert status(tab) == ("Picture 2 of 4", "1 answered")


def test_the_page_neither_reads_its_storage_nor_counts_a_vote_while_it_opens(folder, tab):
    spy = "window.states = []; Storage.prototype.getItem = () => (states.push(document.readyState), null)"
    early = "onkeydown({key: '1'}); states.push(onstorage)"
    visit(tab, folder, f"{spy}; addEventListener('DOMContentLoaded', () => {{ {early} }})")
    assert tab.evaluate("states") == [None, "complete"] and status(tab)[1] == "0 answered"


def test_an_older_tab_undoes_no_vote(folder, tab):
    answer(visit(tab, folder), "1")
    sleeping, newer = visit(tab.context.new_page(), folder), tab.context.new_page()
    sleeping.evaluate("onstorage = null")  # a tab that the browser has put to sleep hears nothing
    answer(visit(newer, folder), "2", "3", "4")
    tab.wait_for_selector("#done")
    assert status(sleeping) == ("Picture 2 of 4", "1 answered")
    answer(sleeping, "1")
    reload(newer)
    assert answers_in(saved(newer)) == ["1", "1", "good", "bad"]


@pytest.mark.parametrize("refused", ["getItem", "setItem"])
def test_without_storage_the_page_says_so_and_asks_before_it_closes(folder, tab, refused):
    visit(tab, folder, f"Storage.prototype.{refused} = () => {{ throw new DOMException() }}")
    assert "Save votes" in tab.get_by_role("alert").inner_text()
    answer(tab, "1", "3")
    saved(tab)  # which the browser may have refused
    with tab.expect_event("dialog") as asked:
        tab.close(run_before_unload=True)
    asked.value.dismiss()
    assert answers_in(saved(tab)) == ["1", "good"]


@pytest.mark.parametrize("counters", [{}, {"revision": 5, "saved": 5}])
def test_votes_that_an_earlier_releases_page_stored_are_kept(folder, tab, counters):
    slot = f"captioning-study-{next(iter(Study.read(folder).items))}"
    ballot = json.dumps({"rater": "rold", "votes": ["2", "bad"], **counters})
    answer(visit(tab, folder, f"localStorage.setItem('{slot}', '{ballot}')"), "1")
    tab.click("#next-rater")
    tab.click("text=Rater 1")
    file = saved(tab)
    assert answers_in(file) == ["2", "bad", "1"] and file.read_text().count("rold,") == 3
    assert file.read_text().endswith(f",{counters.get('revision', 2) + 1}\n")
