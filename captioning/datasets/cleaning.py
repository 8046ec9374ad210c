"""Moved. This name stays only until its importers are updated."""

from captioning.datasets.records.cleaning import *  # noqa: F403
