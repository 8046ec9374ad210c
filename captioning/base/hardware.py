"""Facts about this machine: its cores, its description for reports, and the memory used."""

import os
import platform
import re
import resource
import sys
from pathlib import Path


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def share_of_cores(workers: int) -> int:
    return max(cores() // workers, 1)


def describe_hardware() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    words = f"{named[1] if named else platform.machine()}, {cores()} cores"
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        words += f", {torch.cuda.get_device_name()}"
    return words


def peak_memory() -> dict[str, int]:
    """Return this process's peak RAM and GPU memory, in bytes."""
    unit = 1 if sys.platform == "darwin" else 1024
    torch = sys.modules.get("torch")
    on_gpu = torch.cuda.max_memory_reserved() if torch and torch.cuda.is_initialized() else 0
    return {
        "memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit,
        "gpu_memory": on_gpu,
    }
