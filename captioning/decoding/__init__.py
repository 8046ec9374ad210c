"""The one beam search, and sampling."""
