"""Results in which a run of captions has slipped against the images."""

import random
import re

import pytest

from captioning.base.errors import CaptioningError
from captioning.evaluation.alignment import shifted_run
from captioning.evaluation.files import FileOptions, read_matched, read_references, read_results
from measure.wrong_ids import shifted

COUNT = 700  # more than one block of rows
DRAW = random.Random(0)
WORDS = [[f"word{DRAW.randrange(300)}" for _ in range(6)] for _ in range(COUNT)]
TRUE = {f"{row}.jpg": [" ".join(words)] for row, words in enumerate(WORDS)}
SAID = [f"a {words[0]} {words[1]} thing" for words in WORDS]


def results(texts):
    return [{"image_id": image, "caption": text} for image, text in zip(TRUE, texts, strict=True)]


def matched(entries, references=TRUE, **options):
    return read_matched({"r": entries}, references, FileOptions(**options)).systems["r"]


@pytest.mark.parametrize(("first", "end"), [(350, COUNT), (500, 530), (0, COUNT)])
@pytest.mark.parametrize(
    ("offset", "distance"), [(1, "1 row later"), (-1, "1 row earlier"), (64, "64 rows later")]
)
def test_the_error_names_the_row_where_a_shift_begins(first, end, offset, distance):
    entries = results(shifted(SAID, first, end, offset))
    fault = rf"entry {first + 1}: .* the results, {end - first} captions .* {distance} better"
    with pytest.raises(CaptioningError, match=fault):
        matched(entries, dict(sorted(TRUE.items())))
    assert len(matched(entries, trust_ids=True)) == COUNT


def test_a_shift_in_the_references_order_is_found_in_reordered_results():
    entries = results(shifted(SAID, 350, COUNT, -8))
    reordered = random.Random(0).sample(entries, COUNT)
    row = reordered.index(entries[350]) + 1
    with pytest.raises(CaptioningError, match=rf"entry {row}: .*350\.jpg.* the references, 350 "):
        matched(reordered)


def test_the_earlier_of_two_shifts_is_named():
    with pytest.raises(CaptioningError) as fault:
        matched(results(shifted(shifted(SAID, 100, 140, 3), 300, COUNT, 1)))
    assert re.search("entry 101: .* 40 captions .* 3 rows later", str(fault.value))


@pytest.mark.parametrize(
    "rest",
    [random.Random(1).choices(SAID, k=600), [SAID[0]] * 600, [""] * 600, SAID[:3] * 200],
    ids=["random", "constant", "empty", "cycling"],
)
def test_a_model_that_fails_on_most_images_is_scored(rest):
    assert len(matched(results(SAID[:100] + rest))) == COUNT


@pytest.mark.parametrize("subject", [lambda row: row // 35, lambda row: row % 20])
def test_similar_images_in_runs_or_in_turn_are_not_taken_for_a_shift(subject):
    """Each caption is of another image with the same subject."""
    true = {
        str(row): [f"subject{subject(row)} kind{subject(row)} {' '.join(words)}"]
        for row, words in enumerate(WORDS)
    }
    alike = [[other for other in true if subject(int(other)) == subject(row)] for row in range(700)]
    draw = random.Random(0)
    assert not shifted_run({image: true[draw.choice(alike[int(image)])] for image in true}, true)


@pytest.mark.data
def test_a_published_system_passes_and_its_shifted_last_half_does_not(data):
    true = read_references(data / "coco/captions_val2014.json")
    said = read_results(data / "systems/split1_updown_beam5.json")
    assert not shifted_run(said, true)
    half = len(said) // 2
    slipped = dict(zip(said, shifted(list(said.values()), half, len(said), 1), strict=True))
    _, shift = shifted_run(slipped, true)
    assert shift.offset == 1 and abs(shift.first - half) <= 10
