"""How many stages may run at once: on the CPUs, and on each GPU."""

import os
import shutil
import subprocess
from collections.abc import Sequence

from captioning.base.errors import require
from captioning.base.hardware import cores

type HeldGpus = tuple[str, ...]  # the GPUs that a stage holds; none for a stage in a CPU slot


def visible_gpus() -> list[str]:
    """List the GPUs by their names in CUDA_VISIBLE_DEVICES, without the seconds of importing torch."""
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        names = [name.strip() for name in chosen.split(",")]
        return [name for name in names if name and name != "-1"]
    if not (program := shutil.which("nvidia-smi")):
        return []
    done = subprocess.run(
        [program, "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True, text=True
    )
    return done.stdout.split() if done.returncode == 0 else []


def default_cpu_slots() -> int:
    """Return 2, or more if OMP_NUM_THREADS leaves cores free.

    By default a stage uses every core. A second slot lets one stage start up while another
    computes.
    """
    threads = os.environ.get("OMP_NUM_THREADS", "")
    return max(2, cores() // int(threads)) if threads.isdecimal() and int(threads) else 2


class Slots:
    def __init__(self, cpus: int, gpus: Sequence[str], per_gpu: int) -> None:
        require(min(cpus, per_gpu) >= 1, "cpu_slots and gpu_slots must be at least 1")
        self._cpus, self._gpus = cpus, dict.fromkeys(gpus, per_gpu)

    def take(self, gpus: int) -> HeldGpus | None:
        """Reserve a slot and return its GPUs, or return None if the stage must wait.

        If the machine has no GPU, every stage takes a CPU slot.
        """
        if gpus and self._gpus:
            taken = sorted(self._gpus, key=lambda gpu: -self._gpus[gpu])[:gpus]
            if not all(self._gpus[gpu] for gpu in taken):
                return None
            for gpu in taken:
                self._gpus[gpu] -= 1
            return tuple(taken)
        if not self._cpus:
            return None
        self._cpus -= 1
        return ()

    def give_back(self, taken: HeldGpus) -> None:
        self._cpus += not taken
        for gpu in taken:
            self._gpus[gpu] += 1
