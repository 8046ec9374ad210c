import gc
import os
import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import settings
from screens import SCREENS

from captioning.base.downloads import cache_folder
from captioning.language.parsers import ParseConfig, Parser

ROOT = Path(__file__).parent.parent
DATA = Path(
    os.environ.get("CAPTIONING_TEST_DATA", Path(__file__).parents[2] / "shared/data")
).resolve()
CORENLP = cache_folder("corenlp")  # the user's own, before the tests get a cache of theirs
LONG = ("pipeline", "data", "slow")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The long ones first, so that the workers end together."""
    items.sort(key=lambda item: [not item.get_closest_marker(name) for name in LONG])
    gc.freeze()  # the libraries, which each collection would go through again


def pytest_runtest_setup(item):
    if item.get_closest_marker("data") and not DATA.is_dir():
        pytest.skip(f"there is no test data at {DATA}: set CAPTIONING_TEST_DATA")
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("there is no GPU")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CAPTIONING_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def data():
    return DATA


@pytest.fixture(scope="session")
def corenlp():
    if len(list(CORENLP.glob("*.jar"))) < 2:
        pytest.skip("CoreNLP is not in the cache: score once with `--metrics spice` to fetch it")
    return CORENLP


@pytest.fixture(scope="session")
def parser():
    return Parser(ParseConfig())


@pytest.fixture(scope="module")
def chromium():
    """Not for the session: Playwright keeps an event loop running, which Prefect's tests mind."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        browser = driver.chromium.launch(executable_path=program, args=quiet)
        yield browser
        browser.close()


@pytest.fixture
def tab(chromium, request):
    """Offline, on a desktop or on the screen that `both_screens` gives. A script's error fails."""
    screen = SCREENS[getattr(request, "param", "desktop")]
    with chromium.new_context(offline=True, **screen) as context:
        faults = []
        context.on("weberror", lambda fault: faults.append(fault.error))
        yield context.new_page()
    assert not faults
