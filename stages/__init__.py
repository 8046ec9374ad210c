"""One script for each stage of `dvc.yaml`: read parameters, call the library, write outputs."""

import time

STARTED = time.monotonic()  # before a stage's imports, which are part of its time
