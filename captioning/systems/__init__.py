"""A system is a model and a way to decode it. `system.py` puts the two together."""
