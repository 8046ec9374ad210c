"""Stored artifacts: their file formats, their paths, and the shards in which they are computed."""
