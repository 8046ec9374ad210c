"""The searches, one in each file. `systems/registry.py` lists them."""
