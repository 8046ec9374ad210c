"""The rows that an earlier run finished, and whether they still hold. A narrow run keeps those."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from captioning.experiment.finished_reruns import rerun_holds
from captioning.experiment.idle import is_idle
from captioning.experiment.matrix import Matrix
from captioning.experiment.narrowing import Choice, Offer, offers
from captioning.experiment.rows import rows_on
from captioning.store.layout import RERUN, SplitFiles
from flows.graph import Pipeline, search_path


def _captions(offer: Offer) -> Path:
    if not offer.model:
        return SplitFiles(offer.split).outside / f"{offer.row}.json"
    run = RERUN.join(filter(None, (offer.split, offer.variant)))
    return SplitFiles(run).captions(offer.model, offer.system)


def with_captions(params: Any) -> Choice:
    return {(offer.split, offer.row) for offer in offers(params) if _captions(offer).exists()}


def _stages(pipeline: Pipeline, matrix: Matrix, offer: Offer) -> Iterator[str]:
    """What a system's captions rest on. DVC's graph is wider: it is the same for every model."""
    split, model, config = offer.split, offer.model, matrix.on(offer.split)[offer.system][1]
    sources = {config.rerank}
    if not is_idle("prototypes", split, model):
        sources |= {
            matrix.values("prototypes", model, s)["retriever"] for s in (None, offer.system)
        }
        yield from (f"entities@{split}", f"prototypes@{split}-{model}")
    uses = {
        "embed": "embed" in sources or (config.edit and matrix.reads_text),
        f"vse@{split}": "vse" in sources,
        f"planner@{split}": config.plan,
        f"prior@{split}": config.prior_weight,
        f"evidence@{split}": config.edit,
        f"self_critical@{split}-{model}": config.self_critical,
        f"train@{split}-{model}": True,
    }
    yield from (name for name, used in uses.items() if used)
    yield from pipeline.upstream("regions", f"vocabulary@{split}")


def still_holding(params: Any, rows: Choice, wanted: Choice) -> Choice:
    """Of `rows`, those that need no training. `params` has them and the `wanted`, and is on disk.

    Only a model that has a wanted row may be decoded again for them.
    """
    command = [sys.executable, "-m", "dvc", "--wait-for-lock", "repro", "settings"]
    variables = os.environ | {"PATH": search_path()}
    if subprocess.run(command, env=variables, capture_output=True).returncode:
        return set()  # if the wanted rows are at fault too, their own run says why
    matrix, offered = Matrix(params), list(offers(params))
    busy = {(o.split, o.model, o.variant) for o in offered if (o.split, o.row) in wanted}
    with closing(Pipeline(params)) as pipeline:
        is_current = cache(pipeline.is_current)

        def holds(offer: Offer) -> bool:
            split, model = offer.split, offer.model
            if not model:
                return all(map(is_current, pipeline.upstream(f"outside@{split}")))
            decoded = (split, model, offer.variant) not in busy
            if offer.variant:
                own = params["variants"][offer.variant]
                features = "features" if own.get("regions") or own.get("embed") else "embed"
                stages = [*pipeline.upstream(features, f"vocabulary@{split}")]
            else:
                stages = [*_stages(pipeline, matrix, offer), *[f"decode@{split}-{model}"] * decoded]
            row = rows_on(params, split).get(offer.row)
            return (
                row is not None
                and all(map(is_current, stages))
                and all(rerun_holds(r.split, model, decoded) for r in row.runs if r.split != split)
            )

        return {(o.split, o.row) for o in offered if (o.split, o.row) in rows and holds(o)}
