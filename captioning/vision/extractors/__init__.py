"""The region extractors, one in each file. `registry.py` lists them."""
