"""`captioning doctor --rehearse`: every stage on a sample, and what the real run should take."""
