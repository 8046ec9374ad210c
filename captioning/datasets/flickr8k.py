"""Moved. This name stays only until its importers are updated."""

from captioning.datasets.published.flickr8k import *  # noqa: F403
