"""`unless_idle STAGE SPLIT [MODEL]`. An idle cell is spared the seconds that torch takes to import."""

import runpy
import sys

from captioning.base.exits import plain_errors
from captioning.experiment.idle import is_idle, leave_empty

if __name__ == "__main__":
    with plain_errors():
        if is_idle(*sys.argv[1:]):
            leave_empty(*sys.argv[1:])
            sys.exit()
    runpy.run_module(f"stages.{sys.argv.pop(1)}", run_name="__main__", alter_sys=True)
