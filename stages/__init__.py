"""One script for each stage of `dvc.yaml`: read parameters, call the library, write outputs."""

import gc
import sys
import time

from captioning.base.exits import end_with_parent

# Collecting as torch is imported is a quarter of that time. `common.run` turns it on again.
if sys.argv[:1] == ["-m"]:
    gc.disable()
STARTED = time.monotonic()  # before a stage's imports, which are part of its time
end_with_parent()
