"""Measurements of why a model does not say a pair: a probe, minimal pairs and samples.

`evaluation/causes.py` turns them into a verdict. It lies lower, because `captioning score` uses it.
"""
