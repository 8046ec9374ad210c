"""Bring plan.json up to date with params.yaml.

DVC has read the old list by now. So a second DVC runs the stages that are new or have new inputs,
and the first then goes on with the rest.
"""

import subprocess
import sys

from captioning.base.files import write_json
from captioning.store.layout import outputs, settings_file
from captioning.workspace.planning import refresh_plan
from stages.common import timed


def main() -> None:
    with timed("plan"):
        before, now = refresh_plan()
        for name in before.keys() - now.keys():  # which the first DVC will still ask for
            if not all(path.exists() for path in (settings_file(name), *outputs(name))):
                write_json(settings_file(name), None)
    if added := [name for name in now if now[name] != before.get(name)]:
        sys.exit(subprocess.run([sys.executable, "-m", "dvc", "repro", *added]).returncode)


if __name__ == "__main__":
    main()
