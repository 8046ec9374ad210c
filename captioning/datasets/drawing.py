"""Moved. This name stays only until its importers are updated."""

from captioning.datasets.scenes.drawing import *  # noqa: F403
