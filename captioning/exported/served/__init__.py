"""Captioning with a model behind an OpenAI-compatible server. Nothing here needs torch."""
