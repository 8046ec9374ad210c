"""The training loop that every model uses, and its objectives."""
