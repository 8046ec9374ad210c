"""`python -m flows.serve [PORT]`: start a Prefect server on loopback, and serve this workspace's flows."""

import asyncio
import ctypes
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast
from urllib.parse import urlsplit
from uuid import UUID

from filelock import FileLock, Timeout

from captioning.base.errors import CaptioningError, require
from captioning.base.exits import plain_errors
from captioning.store.layout import ARTIFACTS

DEFAULT_URL = "http://127.0.0.1:4200/api"
HOME = ARTIFACTS / "prefect"  # each workspace has its own runs and deployments


def _listens(host: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((host, port), timeout=5):
        return True
    return False


def _end_with_parent() -> None:
    """Make the server exit when `serve` dies. Otherwise it would keep holding the port."""
    if sys.platform == "linux":
        set_parent_death_signal = 1
        ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGTERM)


def _lock_database() -> FileLock:
    """Lock Prefect's database. A second server would mark the first one's live runs as crashed."""
    home = Path(os.environ["PREFECT_HOME"]).expanduser()
    lock = FileLock(home / "serve.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise CaptioningError(f"another `captioning serve` is using {home}") from None
    return lock


@contextmanager
def _server(url: str) -> Iterator[str]:
    parts = urlsplit(url)
    host, port = parts.hostname or "", parts.port or 80
    require(
        parts.scheme == "http" and host in ("127.0.0.1", "localhost"),
        f"Prefect's API is set to {url}, and this starts a server on loopback only: unset "
        "PREFECT_API_URL, or use that server through prefect.yaml",
    )
    require(not _listens(host, port), f"port {port} is in use: choose another with --port")
    lock = _lock_database()
    origins = f"http://127.0.0.1:{port},http://localhost:{port}"
    variables = {
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(HOME.absolute() / "ui"),  # not site-packages
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origins,  # otherwise any web page could start a run
        # `--watch` needs these two. An older workspace's prefect.toml may lack them, since `update`
        # does not change that file.
        "PREFECT_SERVER_LOGS_STREAM_OUT_ENABLED": "true",
        "PREFECT_SERVER_LOGS_STREAM_PUBLISHING_ENABLED": "true",
        **os.environ,
    }
    options = ["--host", host, "--port", str(port), "--analytics-off"]
    server = subprocess.Popen(
        [sys.executable, "-m", "prefect", "server", "start", *options],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,  # stdout has only a banner; the log goes to stderr
        env=variables,
        start_new_session=True,  # the server must survive Ctrl-C, to record how the runs ended
        preexec_fn=_end_with_parent,
    )
    try:
        while not _listens(host, port):
            if server.poll() is not None:
                raise CaptioningError(f"the Prefect server ended with status {server.returncode}")
            time.sleep(0.2)
        yield f"http://{host}:{port}"
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(20)
        server.kill()
        lock.release()


def _make_ctrl_c_cancel() -> None:
    """Turn SIGINT into SIGTERM. Prefect kills a run on the first, but cancels it cleanly on the second."""

    def relay() -> None:
        signal.sigwait([signal.SIGINT])
        os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # until Prefect sets its own
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # the runs inherit this
    threading.Thread(target=relay, daemon=True).start()


def main(port: str | None = None) -> None:
    _make_ctrl_c_cancel()
    HOME.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("PREFECT_HOME", str(HOME.absolute()))  # Prefect reads it on import
    if port:
        os.environ["PREFECT_API_URL"] = f"http://127.0.0.1:{port}/api"
    from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

    url = os.environ["PREFECT_API_URL"] = get_current_settings().api.url or DEFAULT_URL
    with _server(url) as address, temporary_settings({PREFECT_API_URL: url}):
        from prefect.deployments.runner import RunnerDeployment
        from prefect.runner import Runner
        from prefect.types.entrypoint import EntrypointType

        from flows.crashes import SERVE_PID, crash_abandoned_runs
        from flows.pipeline import reproduce, train_analogy, train_modules

        runner = Runner(limit=1, query_seconds=2, pause_on_shutdown=False)
        by_name = EntrypointType.MODULE_PATH
        deployments = [
            runner.add_deployment(
                RunnerDeployment.from_flow(flow, "default", entrypoint_type=by_name)
            )
            for flow in (train_analogy, train_modules, reproduce)
        ]
        # Outside an event loop, these are ids and not coroutines.
        crash_abandoned_runs(cast(list[UUID], deployments))
        os.environ[SERVE_PID] = str(os.getpid())
        # Without a port, the client reads prefect.toml.
        setting = f"PREFECT_API_URL={url} " if port else ""
        print(
            f"Prefect is at {address}. In another terminal, in this folder:\n"
            f"  {setting}prefect deployment run train-analogy/default --watch\n"
            "There are also train-modules/default and reproduce/default. Ctrl-C stops the server.",
            flush=True,
        )
        asyncio.run(runner.start())


if __name__ == "__main__":
    with plain_errors():
        main(*sys.argv[1:])
