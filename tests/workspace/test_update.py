"""`captioning update` loses nothing."""

import pytest
from conftest import ROOT
from processes import call

from captioning.base.errors import CaptioningError
from captioning.base.files import write_json
from captioning.base.textfiles import read_json
from captioning.store.layout import RELEASE, UPDATING
from captioning.workspace import updating
from captioning.workspace.creation import init
from captioning.workspace.git import commit
from captioning.workspace.release import check_release, code_files, short_digest
from captioning.workspace.updating import update

EARLIER = ("stages/train.py", "stages/decode.py", "dvc.yaml", "captioning/old/a.py", "flows/old.py")


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def contents(work):
    files = (f for f in work.rglob("*") if f.is_file() and ".git" not in f.parts)
    return {f.relative_to(work).as_posix(): f.read_bytes() for f in files}


def make_earlier(work):
    """As from a release in which some files differed, some were there, and one was not."""
    init(work, "demo")
    given = read_json(work / RELEASE)["files"]
    for name in EARLIER:
        put(work / name, "earlier")
        given[name] = short_digest(work / name)
    (work / "stages/sample.py").unlink()
    del given["stages/sample.py"]
    write_json(work / RELEASE, given)
    commit(work, "Earlier", ".")


MINE = {
    "captioning/models/mine.py": "kept/1/captioning/models/mine.py",
    "stages/vse.py": "stages/vse.py",  # the release has nothing new
    "flows/old.py": "flows/old.py",
    "params.yaml": "params.yaml",
    "prefect.toml": "prefect.toml",
    "stages/train.py": "kept/1/stages/train.py",
    "stages/sample.py": "kept/1/stages/sample.py",
    "dvc.yaml": "kept/1/dvc.yaml",
}


def mine(name):
    return f"{(ROOT / name).read_text()}# mine" if name == "params.yaml" else f"my {name}"


def make_edited(work):
    make_earlier(work)
    for name in MINE:
        put(work / name, mine(name))


def test_an_untouched_workspace_becomes_a_new_one(tmp_path):
    make_earlier(tmp_path / "a")
    init(tmp_path / "b", "demo")
    assert update(tmp_path / "a") == []
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert not (tmp_path / "a/captioning").exists()
    assert call(tmp_path / "a", "git", "status", "--porcelain") == ""


@pytest.mark.parametrize("committed", [False, True])
def test_every_file_of_the_users_is_kept_and_named(tmp_path, committed):
    make_edited(tmp_path)
    if committed:
        commit(tmp_path, "Mine", ".")
    said = "\n".join(update(tmp_path))
    for name, place in MINE.items():
        assert (tmp_path / place).read_text() == mine(name)
        assert place in said or name in ("params.yaml", "prefect.toml")
    for name in ("stages/train.py", "stages/sample.py", "stages/decode.py", "dvc.yaml"):
        assert (tmp_path / name).read_bytes() == code_files()[name].read_bytes()
    assert "captioning/" not in call(tmp_path, "git", "ls-files").replace(".captioning/", "")
    before = contents(tmp_path)
    update(tmp_path)
    assert contents(tmp_path) == before


def test_a_later_update_leaves_what_an_earlier_one_kept(tmp_path):
    make_edited(tmp_path)
    given = (tmp_path / RELEASE).read_text()
    update(tmp_path)
    put(tmp_path / RELEASE, given), put(tmp_path / "dvc.yaml", "second")
    update(tmp_path)
    kept = [(tmp_path / f"kept/{n}/dvc.yaml").read_text() for n in (1, 2)]
    assert kept == ["my dvc.yaml", "second"]


def test_nothing_is_written_or_deleted_through_a_link(tmp_path):
    work, elsewhere = tmp_path / "work", tmp_path / "elsewhere"
    make_earlier(work)
    elsewhere.mkdir()
    for name in ("stages", "captioning/old", "dvc.yaml"):
        (work / name).symlink_to((work / name).rename(elsewhere / name.split("/")[-1]))
    before = contents(elsewhere)
    update(work)
    assert contents(elsewhere) == before
    assert (work / "kept/1/stages").resolve() == elsewhere / "stages"
    assert (work / "stages/train.py").read_bytes() == code_files()["stages/train.py"].read_bytes()


@pytest.mark.parametrize(
    ("step", "calls"),
    [("install", 0), ("install", 1), ("install", 3), ("write_record", 0), ("commit", 0)],
)
def test_an_interrupted_update_ends_as_an_undisturbed_one(tmp_path, monkeypatch, step, calls):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    make_edited(whole), make_edited(broken)
    said, real, left = update(whole), getattr(updating, step), iter(range(calls))

    def dying(*arguments, **more):
        if next(left, None) is None:
            raise KeyboardInterrupt
        real(*arguments, **more)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(updating, step, dying)
        update(broken)
    monkeypatch.chdir(broken)
    with pytest.raises(CaptioningError, match="an update was interrupted"):
        check_release()
    assert update(broken) == said
    assert contents(broken) == contents(whole)
    check_release()
    assert len({call(work, "git", "ls-files", "-s") for work in (whole, broken)}) == 1


def test_what_is_no_workspace_or_has_a_cut_lock_file_is_named(tmp_path):
    with pytest.raises(CaptioningError, match="is not a workspace"):
        update(tmp_path)
    init(tmp_path, "demo")
    (tmp_path / "plan.json").unlink()  # as in the first two releases
    put(tmp_path / "dvc.lock", "schema: '2.0'\nstages:\n  settings:\n    cm")
    with pytest.raises(CaptioningError, match=r"dvc status.*failed"):
        update(tmp_path)


def test_a_commit_that_git_refuses_is_said_and_made_by_the_next_update(tmp_path):
    make_earlier(tmp_path)
    put(tmp_path / ".git/info/exclude", "*.json")
    put(hook := tmp_path / ".git/hooks/pre-commit", "#!/bin/sh\nexit 1")
    hook.chmod(0o755)
    assert "not committed" in update(tmp_path)[-1]
    assert not (tmp_path / UPDATING).exists()
    hook.unlink()
    assert update(tmp_path) == []
    assert call(tmp_path, "git", "status", "--porcelain") == ""


def test_a_version_that_only_gits_index_has_stays_there(tmp_path):
    make_earlier(tmp_path)
    for name in ("stages/train.py", "flows/old.py"):
        put(tmp_path / name, "staged")
        call(tmp_path, "git", "add", name)
        put(tmp_path / name, "earlier")
    assert "stages/train.py that you had staged" in update(tmp_path)[-1]
    for name in ("stages/train.py", "flows/old.py"):
        assert call(tmp_path, "git", "show", f":{name}") == "staged"
