"""How many stages may run at once: on the CPUs, and on each GPU."""

import os
from collections.abc import Sequence

from captioning.base.errors import require
from captioning.base.hardware import cores, nvidia_gpus

# What a stage on a GPU is assumed to need. Its cores run the training loop and the loader's thread.
SLOT_BYTES, SLOT_CORES = 16 * 10**9, 2
MOST_SLOTS = 4  # on one GPU

type HeldGpus = tuple[str, ...]  # the GPUs that a stage holds; none for a stage in a CPU slot


def visible_gpus() -> list[str]:
    """List the GPUs by their names in CUDA_VISIBLE_DEVICES, without the seconds of importing torch."""
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        names = [name.strip() for name in chosen.split(",")]
        return [name for name in names if name and name != "-1"]
    return [gpu.uuid for gpu in nvidia_gpus()]


def default_gpu_slots(gpus: Sequence[str]) -> int:
    """Return how many stages each of these GPUs has the memory and the CPU cores for.

    CUDA and the driver may number GPUs differently, so for a GPU given by number, the machine's
    smallest GPU counts. A name that the driver does not list, such as a MIG instance, gets one slot.
    """
    known = nvidia_gpus() if gpus else []
    matches = [[gpu for gpu in known if n.isdecimal() or gpu.uuid.startswith(n)] for n in gpus]
    if not (matches and all(matches)):
        return 1
    memory = min(gpu.memory * gpu.is_shareable for found in matches for gpu in found)
    return max(min(memory // SLOT_BYTES, cores() // (SLOT_CORES * len(gpus)), MOST_SLOTS), 1)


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
        self._cpus, self._gpus, self.per_gpu = cpus, dict.fromkeys(gpus, per_gpu), per_gpu
        self.gpus_are_shareable = not gpus or all(gpu.is_shareable for gpu in nvidia_gpus())

    def least_busy(self, gpus: int) -> HeldGpus:
        return tuple(sorted(self._gpus, key=lambda gpu: -self._gpus[gpu])[:gpus])

    def take(self, gpus: int) -> HeldGpus | None:
        """Reserve a slot and return its GPUs, or return None if the stage must wait.

        If the machine has no GPU, every stage takes a CPU slot.
        """
        if gpus and self._gpus:
            taken = self.least_busy(gpus)
            if not all(self._gpus[gpu] for gpu in taken):
                return None
            for gpu in taken:
                self._gpus[gpu] -= 1
            return taken
        if not self._cpus:
            return None
        self._cpus -= 1
        return ()

    def give_back(self, taken: HeldGpus) -> None:
        self._cpus += not taken
        for gpu in taken:
            self._gpus[gpu] += 1
