"""The machine: its cores, and its description for reports."""
# Plumbing: no result depends on this file.

import os
import platform
import re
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
