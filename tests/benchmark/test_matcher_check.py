"""The default rule keeps its precision and recall on the model-labelled captions."""

import pytest

from measure import matcher_check, relation_check


@pytest.mark.data
@pytest.mark.slow
def test_precision_and_recall(data):
    counts = matcher_check.score(matcher_check.read_captions(data), 1)
    precision, recall = matcher_check.precision_and_recall(counts, "prose", "all")
    assert precision >= 0.97 and recall >= 0.93


@pytest.mark.data
@pytest.mark.slow
def test_precision_and_recall_of_relations(data):
    counts = relation_check.score(matcher_check.read_captions(data), 2)
    precision, recall = relation_check.precision_and_recall(counts["all"])
    assert precision >= 0.95 and recall >= 0.9
