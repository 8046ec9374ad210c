"""Region extractors and whole-image embedders."""
