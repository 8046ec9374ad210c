"""The screens on which pages are tested."""

import pytest

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True},
}

both_screens = pytest.mark.parametrize("tab", SCREENS, indirect=True)


def is_phone(tab):
    return tab.viewport_size == SCREENS["phone"]["viewport"]


def fits(tab):
    """Whether the page can be read without scrolling sideways."""
    return tab.evaluate("document.documentElement.scrollWidth") <= tab.viewport_size["width"]
