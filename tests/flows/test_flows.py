"""The flows' scheduling, on made-up pipelines, through `captioning serve`."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from conftest import ROOT
from processes import alive, call, environment, free_port, serving, started, until
from ruamel.yaml import YAML

from captioning.base.errors import CaptioningError
from captioning.base.files import write_text
from captioning.base.textfiles import read_json, read_yaml
from captioning.workspace.creation import init
from flows import graph
from flows.slots import Slots, visible_gpus

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("flows")]


def after(name):
    return f"until [ -e {name} ]; do sleep 0.1; done"


def define(folder, stages):
    for name in ("dvc.lock", *folder.glob("*.mark")):
        (folder / name).unlink(missing_ok=True)
    YAML().dump({"stages": stages}, folder / "dvc.yaml")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flows") / "my work"
    init(folder, "demo")
    with serving(folder, CUDA_VISIBLE_DEVICES="4,7") as server:
        yield server


def test_stages_overlap_a_failure_stops_only_its_dependants_and_the_rest_is_then_cached(server):
    work = server.folder
    check = "test -e mended.mark || { echo 'error: no [luck] in [/a]'; echo Mend it.; exit 1; }"
    page = r"printf '# Found\n![a plot](p.png)\n' > page.md"
    define(
        work,
        {
            # `slow` can end only if `quick` runs beside it, and it ends last.
            "slow": {
                "cmd": f"{after('quick.mark')}; {after('broken.mark')}; {page}",
                "outs": ["page.md"],
            },
            "quick": {"cmd": "echo 100%s done; echo q > quick.mark", "outs": ["quick.mark"]},
            "broken": {
                "cmd": f"touch broken.mark; {check}; echo b > b",
                "deps": ["quick.mark"],
                "outs": ["b"],
            },
            "last": {"cmd": "cat b page.md > c", "deps": ["b", "page.md"], "outs": ["c"]},
        },
    )
    shown = server.watch(fails=True)
    run = re.search(r"UUID: (\S+)", shown)[1]
    state = server.end(run)
    assert (state["type"], state["message"]) == (
        "FAILED",
        "Failed: broken. Skipped as a result: last.\nbroken: no [luck] in [/a]\nMend it.",
    )
    assert re.search(r"^ +broken: no \[luck] in \[/a]\n +Mend it\.$", shown, re.MULTILINE)
    assert "Traceback" not in shown
    assert server.states(run, 4) == {
        "slow": "Completed",
        "quick": "Completed",
        "broken": "Failed",
        "last": "NotReady",
    }
    until(lambda: "100%s done" in server.logs(run))

    (work / "mended.mark").touch()
    run = server.start()
    assert server.end(run)["message"] == "Stages run: 2. Cached: 2."
    tasks = server.tasks(run, 4)
    assert [tasks[name]["state_name"] for name in ("slow", "quick")] == ["Cached", "Cached"]
    waited = {edge["id"] for edge in tasks["last"]["task_inputs"]["wait_for"]}
    assert waited == {tasks["slow"]["id"], tasks["broken"]["id"]}
    assert server.pages(run) == {"page": "# Found\na plot (`p.png`)\n"}

    by_prefect = (work / "dvc.lock").read_text()
    (work / "dvc.lock").unlink()
    call(work, "dvc", "repro", "--force")
    assert (work / "dvc.lock").read_text() == by_prefect


def test_a_stage_gets_its_own_gpus_and_the_runs_choices(server):
    def stage(name, gpus, first="true", **meta):
        note = f"echo $CUDA_VISIBLE_DEVICES > {name}.mark"
        return {"cmd": f"{first}; {note}", "outs": [f"{name}.mark"], "meta": {"gpus": gpus, **meta}}

    work, settings = server.folder, "artifacts/settings/train@common-updown.json"
    define(
        work,
        {
            "a": stage("a", 1, f"{after('b.mark')}; cp params.yaml plan.json {settings} data"),
            "b": stage("b", 1),
            "both": stage("both", "train.processes", "cat a.mark b.mark"),  # fails if it is early
            # This can end only if it leaves both GPUs' slots free.
            "scoring": stage("scoring", 1, after("both.mark"), brief=True),
        },
    )
    before = (work / "params.yaml").read_text()
    overrides = ["train.processes=2", "evaluate.metrics=[recall]"]
    run = server.start("train-analogy", splits="common", overrides=overrides)
    assert server.end(run)["type"] == "COMPLETED"
    marks = [(work / f"{name}.mark").read_text() for name in ("a", "b", "both")]
    assert marks == ["4\n", "7\n", "4,7\n"]
    assert (work / "scoring.mark").read_text() in ("4\n", "7\n")
    listed = read_json(work / "data/plan.json")["plan"]
    assert list(listed["train"]) == ["common-updown", "common-composer_learned", "common-analogy"]
    assert read_json(work / "data/train@common-updown.json")["train"]["processes"] == 2
    assert not (work / settings).exists()  # the override lasts for the run alone
    assert (work / "data/params.yaml").read_text() == before
    assert call(work, "git", "status", "--porcelain", "params.yaml", "plan.json") == ""


def test_each_run_keeps_its_report_and_says_where(server):
    work = server.folder
    report = "reports/${profile}"
    write = f"mkdir -p {report}/plots; cp a.mark {report}/README.md; cp a.mark {report}/plots/p.png"
    outs = [{f"{report}/{name}": {"cache": False}} for name in ("README.md", "plots")]
    define(work, {"report": {"cmd": write, "deps": ["a.mark"], "outs": outs}})
    copies = {}
    for text in ("first", "second"):
        (work / "a.mark").write_text(text)
        run = server.start()
        state = server.end(run)
        copy = copies[text] = read_json(Path(state["data"]["storage_key"]))  # the flow's result
        assert copy in state["message"]
        assert any(copy in line for line in server.logs(run))
        assert copy in server.pages(run)["report-folder"]
        assert server.pages(run)["reports-demo-readme"] == text
    for text, folder in (*copies.items(), ("second", work / "reports/demo")):
        assert [Path(folder, n).read_text() for n in ("README.md", "plots/p.png")] == [text, text]
    assert call(work, "git", "status", "--porcelain", "reports/flow-runs") == ""


def test_an_overridden_profile_gets_a_report_folder_of_its_own(server):
    work = server.folder
    title = "$(grep -o -m1 trial artifacts/settings/report.json)"
    write = f"mkdir -p reports/{title}; echo new > reports/{title}/README.md"
    define(work, {"report": {"cmd": write, "outs": ["reports/${profile}/README.md"]}})
    write_text(work / "reports/demo/README.md", "usual")
    state = server.end(server.start(overrides="profile=trial"))
    assert state["type"] == "COMPLETED", state["message"]
    assert Path(read_json(Path(state["data"]["storage_key"])), "README.md").read_text() == "new\n"
    assert (work / "reports/demo/README.md").read_text() == "usual"


def start_endless_run(server):
    # In a session of its own and deaf to SIGTERM, as a rank under torchrun can be.
    child = "trap '' TERM; setsid sleep 3600 & echo pids $$ $!; wait"
    define(server.folder, {"endless": {"cmd": child, "outs": ["never"]}})
    run = server.start()
    (line,) = until(lambda: [log for log in server.logs(run) if log.startswith("pids ")])
    pids = list(map(int, line.split()[1:]))
    assert all(map(alive, pids))
    running = {
        "flow_runs": {"id": {"any_": [run]}},
        "task_runs": {"state": {"type": {"any_": ["RUNNING"]}}},
    }
    until(lambda: server.ask("task_runs/filter", running))
    return run, pids


def test_cancelling_a_run_ends_its_processes_and_logs_come_while_it_runs(server):
    run, pids = start_endless_run(server)
    server.ask(f"flow_runs/{run}/set_state", {"state": {"type": "CANCELLING"}})
    assert server.end(run)["type"] == "CANCELLED"
    until(lambda: not any(map(alive, pids)))


def test_a_killed_run_and_its_task_end_as_crashed_and_its_stage_ends(server):
    run, pids = start_endless_run(server)
    next(p for p in psutil.Process(pids[0]).parents() if "prefect.engine" in p.cmdline()).kill()
    assert server.end(run)["type"] == "CRASHED"
    assert server.states(run, 1) == {"endless": "Crashed"}
    assert any("SIGKILL" in line for line in server.logs(run))
    until(lambda: not any(map(alive, pids)))
    # A run that no `serve` watches, as in a work pool, is left Running. The next run ends it.
    server.ask(f"flow_runs/{run}/set_state", {"state": {"type": "RUNNING"}, "force": True})
    define(server.folder, {"quick": {"cmd": "true"}})
    assert server.end(server.start())["type"] == "COMPLETED"
    assert server.ask(f"flow_runs/{run}")["state"]["type"] == "CRASHED"


def test_the_server_is_on_loopback_with_analytics_off_and_one_port_serves_one_workspace(server):
    sockets = []
    for member in [server.process, *server.process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):  # an earlier run may be ending
            sockets += member.net_connections()
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    settings = server.ask("admin/settings")["server"]
    assert settings["analytics_enabled"] is False
    assert "*" not in settings["api"]["cors_allowed_origins"]
    output = call(server.folder, sys.executable, "-m", "captioning", "serve", fails=True)
    assert output == f"error: port {server.port} is in use: choose another with --port\n"
    elsewhere = (sys.executable, "-m", "captioning", "serve", "--port", str(free_port()))
    assert "another `captioning serve` is using" in call(server.folder, *elsewhere, fails=True)
    served = {flow["name"].replace("-", "_") for flow in server.ask("flows/filter", {})}
    pooled = read_yaml(ROOT / "prefect.yaml")["deployments"]
    assert {each["entrypoint"].partition(":")[2] for each in pooled} == served


def test_a_stage_waits_for_another_dvc_and_ends_when_its_flow_is_killed(tmp_path):
    work = tmp_path / "work"
    init(work, "demo")
    define(
        work,
        {
            "a": {"cmd": f"touch a.mark; {after('go.mark')}; echo a > a", "outs": ["a"]},
            "b": {"cmd": "echo pid $$; sleep 3600", "deps": ["a"], "outs": ["b"]},
        },
    )
    with started(work, tmp_path / "log", "dvc", "--wait-for-lock", "repro", "a") as other:
        until((work / "a.mark").exists)
        with subprocess.Popen(
            [sys.executable, "-um", "flows.stage", "b"],
            cwd=work,
            env=environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as stage:
            try:
                assert "Waiting for another DVC process" in stage.stdout.readline()
                (work / "go.mark").touch()
                pid = next(int(line[4:]) for line in stage.stdout if re.match(r"pid \d", line))
            finally:
                stage.stdin.close()  # as the kernel does when a flow dies
            assert stage.wait() == 1
        assert not alive(pid)
        assert other.wait() == 0
    assert list(read_yaml(work / "dvc.lock")["stages"]) == ["a"]


def test_dvcs_locks_are_dropped_once_other_programs_have_their_process_ids(tmp_path, monkeypatch):
    monkeypatch.setattr(graph, "IN_USE", locks := tmp_path / "rwlock")
    locks.touch()
    holder = {"pid": os.getpid(), "cmd": "dvc repro"}
    cases = [{"write": {"a": holder}}, {"read": {"a": [holder]}}]
    assert all(map(graph._is_held, cases))
    os.utime(locks, (0, psutil.Process().create_time() - 60))  # as after a reboot
    assert not any(map(graph._is_held, cases))


DVC_ERROR = "error: failed to reproduce 'a': failed to run: a, exited with 1"


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (["> a", "5%|# | [00:01]error: one", "two", DVC_ERROR], "one\ntwo"),
        (["Traceback", "KeyError: 'b'", DVC_ERROR], "with 1\nIts last output was: KeyError: 'b'"),
        (["> a"], "DVC ended with status -9"),
    ],
)
def test_a_failure_has_a_cause_with_or_without_a_message_of_the_stages(output, cause):
    from flows.running import _cause  # imports Prefect

    assert _cause(output, -9).endswith(cause)


def test_slots_bound_the_cpus_and_each_gpu():
    slots = Slots(2, ["0", "1"], 2)
    assert [slots.take(0) for _ in range(3)] == [(), (), None]
    assert [slots.take(n) for n in (1, 1, 2, 1)] == [("0",), ("1",), ("0", "1"), None]
    slots.give_back(("1",))
    assert [slots.take(n) for n in (0, 2, 1)] == [None, None, ("1",)]
    slots.give_back(())
    assert slots.take(0) == ()
    without = Slots(1, [], 1)
    assert [without.take(1), without.take(0)] == [(), None]
    with pytest.raises(CaptioningError, match="at least 1"):
        Slots(1, [], 0)


@pytest.mark.parametrize(("value", "gpus"), [("", []), ("-1", []), ("2, GPU-ab", ["2", "GPU-ab"])])
def test_only_the_gpus_that_the_user_shows_are_used(monkeypatch, value, gpus):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", value)
    assert visible_gpus() == gpus


@pytest.mark.exhaustive
def test_a_killed_serve_takes_its_run_along_and_the_next_one_marks_it_crashed(server):
    """Last, since it ends the module's server. The next server also shows what Ctrl-C does."""
    run, _ = start_endless_run(server)
    family = server.process.children(recursive=True)
    server.process.kill()
    until(lambda: not any(alive(member.pid) for member in family))
    with serving(server.folder) as restarted:
        state = restarted.ask(f"flow_runs/{run}")["state"]
        assert state["type"] == "CRASHED"
        assert "`captioning serve` was killed" in state["message"]
        assert list(restarted.states(run, 1).values()) == ["Crashed"]
        check_that_ctrl_c_leaves_nothing_behind(restarted)


def check_that_ctrl_c_leaves_nothing_behind(server):
    _, pids = start_endless_run(server)
    family = [server.process, *server.process.children(recursive=True)]
    for member in family:  # as a terminal does
        if os.getpgid(member.pid) == os.getpgid(server.process.pid):
            member.send_signal(signal.SIGINT)
    assert server.process.wait() == 0
    until(lambda: not any(map(alive, [*pids, *(member.pid for member in family)])))
