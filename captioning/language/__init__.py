"""Tokens, parsers and scene graphs."""
