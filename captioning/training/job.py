"""One model on one split, from stored inputs to a checkpoint and its curves."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

import torch
from tqdm import tqdm

from captioning.data.loader import Loader
from captioning.data.split import Split
from captioning.models.base import NetworkConfig
from captioning.models.checkpoint import write_model
from captioning.models.entry import ModelConfig
from captioning.training.probing import probe
from captioning.training.trainer import TrainConfig, Validation, train


def train_model(
    entry: ModelConfig,
    network: NetworkConfig,
    config: TrainConfig,
    loader: Loader,
    split: Split,
    seed: int,
    device: torch.device,
    out: Path,
    curves: Path,
) -> None:
    from dvclive import Live

    torch.manual_seed(seed)
    model = entry.kind(network, len(loader.vocabulary), loader.store.width, entry.typed_options())
    with Live(str(curves), dvcyaml=None, save_dvc_exp=False) as live:

        def log(record: dict[str, float]) -> None:
            live.step = int(record["epoch"])
            live.log_metric("loss", record["loss"])
            live.log_metric("validation_CIDEr", record["CIDEr"])
            live.make_summary()
            tqdm.write(
                "epoch {epoch}: loss {loss:.3f}, validation CIDEr {CIDEr:.3f}".format(**record)
            )
            history.append(record)

        history: list[dict[str, float]] = []
        progress = partial(tqdm, unit="batch", mininterval=5, leave=False)
        validate = Validation(loader, split.val, config)
        best = train(model.to(device), loader, split.train, validate, config, seed, log, progress)
    probes = probe(model, loader, split.val)
    training = {
        "config": asdict(config),
        "seed": seed,
        "best": best,
        "history": history,
        "probes": probes,
    }
    write_model(out, model, entry.architecture, training)
