"""Artifacts: their formats, their places, and the shards that they are made in."""
