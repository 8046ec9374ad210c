"""Prefect flows. They read the graph of stages from DVC, and never restate it."""
