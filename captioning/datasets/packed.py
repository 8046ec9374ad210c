"""Moved. This name stays only until its importers are updated."""

from captioning.datasets.formats import is_shard as is_packed
from captioning.datasets.formats import pictures_in
from captioning.datasets.formats.arrow import BATCH
from captioning.datasets.formats.opened import picture_digest

__all__ = ["BATCH", "is_packed", "picture_digest", "pictures_in"]
