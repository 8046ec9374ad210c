"""Generating captions from a model, by beam search or by sampling."""
