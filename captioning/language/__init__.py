"""Tokenizers, parsers, scene graphs, word lists and word vectors."""
