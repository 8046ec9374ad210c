"""The default rule keeps its precision and recall on the 300 model-labelled captions."""

import pytest
from matcher_check import check


@pytest.mark.data
@pytest.mark.slow
def test_precision_and_recall(data):
    counts = check.score(check.read_captions(data), 1)
    precision, recall = check.precision_and_recall(counts, "prose", "all")
    assert precision >= 0.97 and recall >= 0.93
