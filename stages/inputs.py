"""Write the digest of a file or folder that DVC watches, so that `settings` sees it change."""

import sys
from pathlib import Path

from captioning.base.files import write_json
from captioning.base.textfiles import read_json
from captioning.store.digests import path_digest
from captioning.store.layout import INPUTS, PLAN
from stages.common import timed


def main(key: str) -> None:
    with timed(f"inputs@{key}"):
        loops = read_json(PLAN)["plan"]
        path = (loops["inputs"] | loops["links"])[key]["path"]
        write_json(INPUTS / f"{key}.json", path_digest(Path(path)))


if __name__ == "__main__":
    main(*sys.argv[1:])
