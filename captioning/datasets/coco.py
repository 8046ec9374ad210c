"""Moved. This name stays only until its importers are updated."""

from captioning.datasets.published.coco import *  # noqa: F403
