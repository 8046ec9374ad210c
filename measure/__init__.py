"""Measurements of speed and scale. `make bench` and `make scale` run them."""
