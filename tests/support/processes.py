"""Servers and workspaces for the tests of operations, all on loopback and in temporary folders."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import psutil

PATIENCE = 900  # seconds; only a hang waits this long
FINAL = {"COMPLETED", "FAILED", "CANCELLED", "CRASHED"}


def environment(**variables):
    theirs = ("PREFECT_", "PYTHONPATH", "CAPTIONING_CLUSTER", "DASK_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    ours = {"PATH": path, "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": "", "NO_PROXY": "*"}
    given = {name: str(value) for name, value in variables.items()}
    # A workspace imports the installed library, and that must be the one under test.
    places = filter(None, [given.pop("PYTHONPATH", None), str(Path(__file__).parents[2])])
    return kept | ours | given | {"PYTHONPATH": os.pathsep.join(places)}


def call(folder, *command, fails=False, **variables):
    done = subprocess.run(
        command,
        cwd=folder,
        env=environment(**variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE,
        start_new_session=True,
    )
    assert bool(done.returncode) == fails, done.stdout[-4000:]
    return done.stdout


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.25)
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def started(folder, log, *command, **variables):
    """A process that is ended afterwards, with all that it has started."""
    with log.open("w") as output:
        process = psutil.Popen(
            command, cwd=folder, env=environment(**variables), stdout=output, stderr=output
        )
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in [*process.children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()


class Server:
    """Prefect's HTTP interface, which spares each test the import of Prefect."""

    def __init__(self, folder, port, process):
        self.folder, self.port, self.process = folder, port, process

    def ask(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        url = f"http://127.0.0.1:{self.port}/api/{path}"
        request = Request(url, data, {"Content-Type": "application/json"})

        def answered():
            try:
                with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE) as answer:
                    return [json.load(answer)]
            except HTTPError as error:
                # The server's database is busy. Prefect's own client asks again too.
                if error.code != HTTPStatus.SERVICE_UNAVAILABLE:
                    raise

        return until(answered)[0]

    def start(self, flow="reproduce", **parameters):
        deployment = self.ask(f"deployments/name/{flow}/default")["id"]
        body = {"parameters": parameters}
        return self.ask(f"deployments/{deployment}/create_flow_run", body)["id"]

    def end(self, run):
        def final():
            state = self.ask(f"flow_runs/{run}")["state"]
            return state["type"] in FINAL and state

        return until(final)

    def tasks(self, run, count):
        """Prefect stores task states and logs a little after they happen."""

        def settled():
            found = self.ask("task_runs/filter", {"flow_runs": {"id": {"any_": [run]}}})
            ended = [t for t in found if t["state_type"] in FINAL or t["state_name"] == "NotReady"]
            return len(ended) == count and {task["name"]: task for task in ended}

        return until(settled)

    def states(self, run, count):
        return {name: task["state_name"] for name, task in self.tasks(run, count).items()}

    def watch(self, *options, fails=False):
        """Run `reproduce` from Prefect's command line, and return what the terminal shows."""
        command = ("prefect", "deployment", "run", "reproduce/default", "--watch", *options)
        return call(self.folder, *command, fails=fails, PREFECT_HOME=self.folder.parent / "home")

    def logs(self, run):
        found = self.ask("logs/filter", {"logs": {"flow_run_id": {"any_": [run]}}})
        return [log["message"] for log in found]

    def pages(self, run):
        found = self.ask("artifacts/filter", {"flow_runs": {"id": {"any_": [run]}}})
        return {page["key"]: page["data"] for page in found if page["type"] == "markdown"}


@contextmanager
def serving(folder, **variables):
    port, log = free_port(), folder.with_suffix(".log")
    settings = (Path(__file__).parents[2] / "prefect.toml").read_text()
    (folder / "prefect.toml").write_text(settings.replace(":4200", f":{port}"))
    with started(folder, log, sys.executable, "-m", "captioning", "serve", **variables) as process:
        until(lambda: "Prefect is at" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield Server(folder, port, process)
