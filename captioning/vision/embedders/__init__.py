"""The whole-image embedders, one in each file. `registry.py` lists them."""
