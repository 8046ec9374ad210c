"""Prefect flows that run the pipeline. They read the graph of stages from DVC."""

import os

import captioning  # noqa: F401  loads the environment's C++ runtime before anything else can

os.environ.setdefault("DO_NOT_TRACK", "1")  # Prefect's analytics, wherever the flow is run from
