"""Utilities that every layer uses: errors, settings, files, images and devices."""
