"""The dependency parsers, one in each file. `registry.py` lists them."""
