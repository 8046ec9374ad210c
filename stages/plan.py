"""Bring plan.json up to date with params.yaml.

DVC has read the old list by now. So a second DVC runs the stages that are new or have new inputs,
and the first then goes on with the rest.
"""

import subprocess
import sys

from captioning.store.layout import settings_file
from captioning.workspace.planning import refresh_plan
from stages.common import timed


def main() -> None:
    with timed("plan"):
        before, now = refresh_plan()
        for name in before.keys() - now.keys():  # which the first DVC will still ask for
            settings_file(name).parent.mkdir(parents=True, exist_ok=True)
            if not settings_file(name).exists():
                settings_file(name).touch()
    if added := [name for name in now if now[name] != before.get(name)]:
        sys.exit(subprocess.run([sys.executable, "-m", "dvc", "repro", *added]).returncode)


if __name__ == "__main__":
    main()
