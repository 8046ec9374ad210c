"""Scripts that measure the figures in the docs. Run each as `python -m measure.NAME`."""
