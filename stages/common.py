"""What every stage script shares."""
# Plumbing: no result depends on this file.

import gc
import sys
import time
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from captioning.base.errors import require
from captioning.base.exits import plain_errors
from captioning.base.files import write_json
from captioning.base.hardware import describe_hardware
from captioning.base.placement import DeviceName, using_device
from captioning.base.precision import Precision, using_precision
from captioning.base.settings import load_settings
from captioning.base.textfiles import read_yaml
from captioning.experiment.variants import params_for
from captioning.store.layout import PARAMS, RERUN, RESUME, TIMES
from captioning.store.leftovers import release_stored
from stages import STARTED

if TYPE_CHECKING:
    import torch


_rerun: list[str] = []  # the one that this process serves, if any


@cache
def params() -> Any:
    values = read_yaml(PARAMS)
    return params_for(values, *_rerun) if _rerun else values


def setting[T](kind: type[T], key: str) -> T:
    values = params()
    for part in key.split("."):
        require(isinstance(values, dict) and part in values, f"{PARAMS}: {key} is missing")
        values = values[part]
    return load_settings(kind, values, key)


def chosen_precision() -> Precision:
    values = params()  # which `settings` has yet to check
    chosen: Precision = values.get("precision") if isinstance(values, dict) else None
    return chosen


def chosen_device() -> DeviceName:
    values = params()
    chosen: DeviceName = values.get("device", "auto") if isinstance(values, dict) else "auto"
    return chosen


def device() -> "torch.device":
    from captioning.base.devices import pick_device, tune_process

    tune_process()
    return pick_device(params()["device"])


def run(name: str, main: Callable[..., None]) -> None:
    """Call `main` with the command's arguments, and note how long it took on what."""
    arguments = sys.argv[1:]
    _rerun[:] = [name for name in arguments[:1] if RERUN in name]
    gc.freeze()  # what is imported stays, and need not be looked at again
    gc.enable()
    with plain_errors(name), using_precision(chosen_precision()), using_device(chosen_device()):
        release_stored(RESUME)
        main(*arguments)
        record = {"seconds": time.monotonic() - STARTED, "hardware": describe_hardware()}
        write_json(TIMES / f"{name}{'@' * bool(arguments)}{'-'.join(arguments)}.json", record)
    gc.freeze()  # or Python would go through it all as it exits
