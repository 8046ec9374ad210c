"""Compute shards on a Dask cluster. Its workers must see the workspace at the same path."""

import os
import pickle
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from tqdm import tqdm

from captioning.base.errors import CaptioningError, require
from captioning.base.files import digest, file_digest
from captioning.base.hardware import share_of_cores

# This is not in params.yaml, since changing where a stage runs must not make DVC rerun it.
VARIABLE = "CAPTIONING_CLUSTER"
LIBRARY = Path(__file__).parents[1]
# A digest of the library's code. It is computed on import, since a worker keeps running the code
# that it loaded even if the files change.
CODE = digest(
    sorted(
        file_digest(file)
        for file in LIBRARY.rglob("*.py")
        if not file.is_relative_to(LIBRARY / "template")
    )
)

# A shard uses the worker's whole device, and changes its working directory.
_one_at_a_time = threading.Lock()
_tools: dict[str, Any] = {}


def cluster_address() -> str | None:
    return os.environ.get(VARIABLE, "").strip() or None


def connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise CaptioningError(
            f"{VARIABLE} is set, and Dask is not installed: `pip install distributed`, or unset it"
        ) from None
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CaptioningError(
            f"cannot reach a Dask scheduler at {address}: start one, or unset {VARIABLE} ({error})"
        ) from None


def check_worker(code: str, workspace: Path) -> None:
    require(workspace.is_dir(), f"a worker cannot see {workspace}: it must be on a shared disk")
    require(
        code == CODE,
        f"a worker's library differs from this stage's ({LIBRARY}): restart the workers with "
        "that library, by `python -m dask worker`",
    )


def _share_cores() -> None:
    """Divide this machine's cores among its workers, unless OMP_NUM_THREADS is set.

    The user may set that variable, and Dask's nanny process sets it too.
    """
    from distributed import get_client, get_worker

    if (torch := sys.modules.get("torch")) and "OMP_NUM_THREADS" not in os.environ:
        host = get_worker().ip
        workers = get_client().scheduler_info(n_workers=-1)["workers"].values()
        torch.set_num_threads(share_of_cores(sum(each["host"] == host for each in workers) or 1))


def _work(code: str, workspace: Path, run: str, packed: bytes) -> None:
    check_worker(code, workspace)
    with _one_at_a_time, chdir(workspace):
        job, shard = pickle.loads(packed)
        if run not in _tools:
            _tools[run] = job.load()
        _share_cores()
        job.run(_tools[run], shard)


def _forget(run: str) -> None:
    _tools.pop(run, None)


def run_on_cluster[Shard](address: str, job: Any, shards: Sequence[Shard]) -> Iterator[Shard]:
    """Yield each shard once it is written. Dask gives a dead worker's shards to the others."""
    with connect(address) as client:
        from distributed import KilledWorker, as_completed

        if not client.nthreads():
            tqdm.write(f"{job.name}: waiting for a worker to join {address}")
        run = uuid4().hex
        # Send the job as pickled bytes. The scheduler then need not import torch, and a worker can
        # check its version of the code before unpickling.
        futures = {
            client.submit(
                _work,
                CODE,
                Path.cwd(),
                run,
                pickle.dumps((job, shard)),
                key=f"{job.name}-{run}-{index}",
            ): shard
            for index, shard in enumerate(shards)
        }
        try:
            for future in as_completed(futures, loop=client.loop):
                future.result()
                shard = futures.pop(future)
                future.release()  # otherwise Dask would recompute it if its worker died
                yield shard
        except KilledWorker as error:
            raise CaptioningError(
                f"one shard of {job.name} killed every worker that tried it: give them more "
                f"memory, or lower the batch size ({error})"
            ) from None
        except CancelledError:
            raise CaptioningError(
                f"lost the Dask scheduler at {address}; the finished shards are kept"
            ) from None
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.run(_forget, run, on_error="ignore")
