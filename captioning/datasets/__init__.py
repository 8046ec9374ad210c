"""Data set readers, and generated scenes."""
