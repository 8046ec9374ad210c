"""Pages, plots, and what the commands print."""
