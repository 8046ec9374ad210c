"""One file for each re-ranker."""
