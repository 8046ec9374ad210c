"""The screens on which pages are tested, and ways to read a page."""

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


def explanations(tab):
    """Each caption on an `--explain` page, with the words of its figures, and its notes."""
    return tab.evaluate("""[...document.querySelectorAll("article")].map(article => {
      const texts = selector => [...article.querySelectorAll(selector)].map(each => each.textContent);
      return [texts("h2")[0], texts("figcaption"), texts(".notes li")];
    })""")
