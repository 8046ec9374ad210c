"""The rehearsal itself, which `scratch.rehearse` starts in the scratch folder."""

import time
from pathlib import Path

from ruamel.yaml import YAML

from captioning.base.errors import require
from captioning.base.exits import plain_errors
from captioning.base.hardware import describe_hardware
from captioning.base.textfiles import read_yaml
from captioning.store.layout import DATASET, PARAMS
from captioning.workspace.rehearsal.brief import shortened, stand_ins
from captioning.workspace.rehearsal.estimates import Estimator
from captioning.workspace.rehearsal.meters import apart
from captioning.workspace.rehearsal.running import run_cell, run_stages
from captioning.workspace.rehearsal.sample import take_sample
from captioning.workspace.rehearsal.table import duration, table


def main() -> None:
    require(
        not DATASET.exists() and not Path(".dvc").exists(),  # it overwrites params.yaml
        "run `captioning doctor --rehearse` instead",
    )
    real, stages = read_yaml(PARAMS), read_yaml(Path("dvc.yaml"))["stages"]
    for name in ("watch", "prepare"):
        stages.pop(name, None)
    # A stage of the user's own could write through the links, into the workspace.
    others = [n for n, stage in stages.items() if "python -m stages." not in str(stage.get("cmd"))]
    began = time.monotonic()
    apart(int)
    start = time.monotonic() - began
    print(
        "\nRehearsing. First `prepare` reads the whole data set, and downloads it if it must.",
        flush=True,
    )
    cells = [run_cell("prepare")]
    survey = apart(take_sample, real, set(stand_ins(real).values()))
    brief = shortened(real, survey)
    YAML().dump(brief, PARAMS)
    cells += run_stages(
        {n: s for n, s in stages.items() if n not in others}, brief, survey.vocabulary
    )
    print(
        f"The rehearsal passed in {duration(time.monotonic() - began)}: {len(cells)} stages, on "
        f"{survey.pictures:,} pictures and the captions of {survey.sampled:,} images."
        + f" Not rehearsed: {', '.join(others)}."
        * bool(others),
        f"The real run, on {survey.images:,} images, from nothing and one stage at a time "
        f"({describe_hardware()}):\n",
        table(Estimator(real, brief, survey, cells, start)),
        sep="\n",
    )


if __name__ == "__main__":
    with plain_errors():
        main()
