"""One file for each model, and what they share."""
