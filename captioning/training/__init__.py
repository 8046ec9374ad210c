"""The one trainer, and its objectives."""
