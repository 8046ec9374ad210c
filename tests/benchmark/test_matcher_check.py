"""The default rule keeps its precision and recall on the 300 model-labelled captions."""

import pytest

from measure import matcher_check


@pytest.mark.data
@pytest.mark.slow
def test_precision_and_recall(data):
    counts = matcher_check.score(matcher_check.read_captions(data), 1)
    precision, recall = matcher_check.precision_and_recall(counts, "prose", "all")
    assert precision >= 0.97 and recall >= 0.93
