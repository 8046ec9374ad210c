"""Facts about this machine: its cores and GPUs, its description for reports, and the memory used."""

import os
import platform
import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# A flow sets this variable to the number of stages that may run on each GPU at once.
GPU_SLOTS = "CAPTIONING_GPU_SLOTS"


class NvidiaGpu(NamedTuple):
    uuid: str
    name: str
    memory: int  # in bytes; 0 if the driver does not report it
    is_shareable: bool  # False if its compute mode admits only one process


def nvidia_gpus() -> list[NvidiaGpu]:
    """List the GPUs that the driver reports, whatever build of torch is installed."""
    if not (program := shutil.which("nvidia-smi")):
        return []
    query = ["--query-gpu=uuid,memory.total,compute_mode,name", "--format=csv,noheader,nounits"]
    done = subprocess.run([program, *query], capture_output=True, text=True)
    rows = (line.split(", ", 3) for line in done.stdout.splitlines() if not done.returncode)
    return [
        NvidiaGpu(uuid, name, int(mib) * 2**20 if mib.isdecimal() else 0, mode == "Default")
        for uuid, mib, mode, name in (row for row in rows if len(row) == 4)
    ]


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
