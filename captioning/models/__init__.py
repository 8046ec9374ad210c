"""The captioning models, one to a file, and the layers that they share."""
