"""One script for each stage of `dvc.yaml`: read parameters, call the library, write outputs."""
# Plumbing: no result depends on this file.

import time

from captioning.base.exits import end_with_parent

STARTED = time.monotonic()  # before a stage's imports, which are part of its time
end_with_parent()
