"""The rule by which `captioning run` calls a data set too small."""

import re
from itertools import cycle, islice

import pytest

from captioning.benchmark.concepts import Concepts
from captioning.benchmark.proposals import Census
from captioning.benchmark.sufficiency import RAREST, check_pairs, choose_pairs
from captioning.datasets.dataset import Example
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig

COLOURS, NOUNS = ("black", "red", "white", "purple"), ("cat", "bus", "boat", "horse")
CAPTIONS = [f"a {colour} {noun}" for colour in COLOURS for noun in NOUNS]


def census(size):
    examples = [
        Example(str(i), f"{i}.jpg", [text], None, "train" if i % 5 else "test")
        for i, text in enumerate(islice(cycle(CAPTIONS), size))
    ]
    return Census(examples, CachedParser(ParseConfig()), Concepts(), RAREST, validation=0.2)


def needed(choice):
    return int(re.search(r"About ([\d,]+) pictures", choice.shortfall)[1].replace(",", ""))


@pytest.mark.parametrize("size", [100, 300])
def test_as_many_pictures_as_it_asks_for_are_enough_and_half_of_them_are_not(size):
    count = needed(choose_pairs(census(size)))
    group, shortfall = choose_pairs(census(count))
    assert not shortfall and len(group.pairs) >= 3
    assert all(found.test >= 20 and min(found.apart.values()) >= 20 for found in group.pairs)
    assert choose_pairs(census(count // 2)).shortfall


def test_a_handful_of_pictures_gets_a_lower_bound():
    assert choose_pairs(census(10)).shortfall.endswith("more than 50 like these")


def test_given_pairs_are_counted_and_may_have_a_word_of_the_datas_own():
    def check(size, name):
        own = census(size)
        return check_pairs(own, own.concepts.pairs([name]))

    few = check(160, "purple_cat")
    assert "purple_cat has 8 test pictures and needs 20" in few.shortfall
    assert not check(needed(few), "purple_cat").shortfall
    assert "Choose other pairs" in check(160, "black_dog").shortfall
