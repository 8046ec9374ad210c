"""Train one model on one split: build it, run the trainer, and write its checkpoint and curves."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import torch
from tqdm import tqdm

from captioning.base.devices import precision_on
from captioning.batches.loader import Indices, Loader
from captioning.benchmark.split import Split
from captioning.language.word_lists import word_lists
from captioning.models.base import Captioner, ModelOptions, NetworkConfig, NoOptions
from captioning.models.checkpoint import write_model
from captioning.models.prior import Prior
from captioning.models.registry import architecture
from captioning.training.config import SelfCriticalConfig, TrainConfig
from captioning.training.graph_choice import use_graphs
from captioning.training.graphs import GraphedCrossEntropy
from captioning.training.lexical import LexicalOptions, choose_lists, load_vectors
from captioning.training.objectives import CrossEntropy, Objective, SelfCritical
from captioning.training.parallel import rank
from captioning.training.probing import probe
from captioning.training.resume import Resume
from captioning.training.trainer import EpochRecord, Validation, train

PROGRESS = partial(tqdm, unit="batch", mininterval=5, leave=False)
LINE = "epoch {epoch}: loss {loss:.3f}, validation CIDEr {CIDEr:.3f}"

type MakeObjective = Callable[[Captioner, Loader, Indices, TrainConfig], Objective[Any]]


@contextmanager
def _logging(curves: Path | None, times: list[float]) -> Iterator[Callable[[EpochRecord], None]]:
    """Yield a callback that prints each finished epoch, and logs it to `curves` with DVCLive."""
    from dvclive import Live

    drawn = curves and not rank()
    with Live(str(curves), dvcyaml=None, save_dvc_exp=False) if drawn else nullcontext() as live:

        def log(record: EpochRecord) -> None:
            times.append(time.monotonic())
            if not rank():
                tqdm.write(LINE.format(**record))
            if live:
                live.step = record["epoch"]
                live.log_metric("loss", record["loss"])
                live.log_metric("validation_CIDEr", record["CIDEr"])
                live.make_summary()

        yield log


@dataclass(frozen=True)
class Training:
    architecture: str
    config: TrainConfig
    loader: Loader
    split: Split
    seed: int
    resume: Resume
    # The time at the start, and at the end of each epoch.
    times: list[float] = field(default_factory=lambda: [time.monotonic()])

    @property
    def epoch_seconds(self) -> float:
        """The duration of the latest epoch, including its validation."""
        return self.times[-1] - self.times[-2]

    def build(self, network: NetworkConfig, options: ModelOptions, parses: Path) -> Captioner:
        torch.manual_seed(self.seed)
        vocabulary, kind = self.loader.vocabulary, architecture(self.architecture)
        sizes = network, len(kind.make_tokenizer(options) or vocabulary), self.loader.store.width
        if not kind.needs_word_lists:
            return kind(*sizes, options)
        rows = self.loader.corpus.captions_of(self.split.train).values
        derived = word_lists(parses, rows, set(vocabulary.words))
        lexical = cast(LexicalOptions, options)  # as `needs_word_lists` promises
        lists = [choose_lists(derived, lexical, vocabulary)]
        model = kind(*sizes, options, *lists)
        assert isinstance(model.embedding, torch.nn.Embedding)
        load_vectors(model.embedding, lexical, vocabulary)
        return model

    def cross_entropy(
        self, model: Captioner, out: Path, curves: Path, make_objective: MakeObjective | None = None
    ) -> None:
        self.loader.use(model.make_tokenizer(model.options))
        graphs = use_graphs(model, self.loader, self.split.train, self.config)
        make = make_objective or (GraphedCrossEntropy if graphs else CrossEntropy)
        objective: Objective[Any] = make(model, self.loader, self.split.train, self.config)
        self._run(objective, self.config, {}, out, curves)

    def self_critical(self, model: Captioner, config: SelfCriticalConfig, out: Path) -> None:
        self.loader.use(model.make_tokenizer(model.options))
        objective = SelfCritical(model, self.loader, self.split.train, config, self.config)
        self._run(objective, config.schedule(self.config), {"self_critical": asdict(config)}, out)

    def _run[Batch](
        self,
        objective: Objective[Batch],
        config: TrainConfig,
        noted: Mapping[str, Any],
        out: Path,
        curves: Path | None = None,
    ) -> None:
        progress = partial(PROGRESS, disable=True) if rank() else PROGRESS
        validate = Validation(self.loader, self.split.val, config, self.split.train)
        with _logging(curves, self.times) as log:
            done = train(
                objective, self.split.train, validate, config, self.seed, log, progress, self.resume
            )
        if rank():
            return
        config = replace(config, graphs=isinstance(objective, GraphedCrossEntropy))  # as it ran
        training = {
            "config": {k: v for k, v in asdict(config).items() if k != "checkpoint_seconds"},
            "seed": self.seed,
            "precision": precision_on(objective.model.device),
            "steps_per_epoch": math.ceil(len(self.split.train) / config.images_per_batch),
            "best": done.best,
            "history": done.history,
            "probes": probe(objective.model, self.loader, self.split.val, validate.max_words),
            **noted,
        }
        write_model(out, objective.model, self.architecture, training, done.kept)
        self.resume.finish()


def train_prior(
    loader: Loader,
    images: Indices,
    network: NetworkConfig,
    config: TrainConfig,
    seed: int,
    device: torch.device,
    resume: Resume,
    out: Path,
) -> None:
    """Train the caption prior. It has no validation score, so its last epoch is kept."""
    torch.manual_seed(seed)
    model = Prior(network, len(loader.vocabulary), loader.store.width, NoOptions()).to(device)
    objective = CrossEntropy(model, loader, images, config)
    done = train(objective, images, None, config, seed, progress=PROGRESS, keeper=resume)
    write_model(out, model, "prior", {"seed": seed, "loss": done.best["loss"]})
    resume.finish()
