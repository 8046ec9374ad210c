"""From the rehearsed stages to the real ones: each loop's time, by how much longer the loop will be."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from captioning.base.settings import load_settings
from captioning.experiment.matrix import Matrix
from captioning.experiment.outside import outside_on
from captioning.experiment.params import Params
from captioning.experiment.variants import params_for, reruns, seeds_of, training_set
from captioning.store.layout import RERUN
from captioning.systems.editor.evidence import FOLDS
from captioning.training.config import SelfCriticalConfig, TrainConfig
from captioning.workspace.rehearsal.brief import stand_ins
from captioning.workspace.rehearsal.meters import Loop
from captioning.workspace.rehearsal.running import TRAININGS, Cell
from captioning.workspace.rehearsal.sample import Sizes, Survey

EXTRACTING = ("regions", "embed", "features")
WITHOUT_CAPTIONS = ("prepare", "settings", "detector", "outside", *EXTRACTING)


@dataclass(frozen=True)
class Estimate:
    stage: str  # as DVC names it; a rerun's stages are all part of `variants`
    seconds: float
    memory: float
    gpu_memory: float
    disk: float


@dataclass(frozen=True)
class Place:
    """A split or a rerun of the real run."""

    name: str
    matrix: Matrix
    sizes: Sizes

    def captioned(self, sizes: Sizes) -> float:
        on_test = self.matrix.params["decode"].get("part", "test") == "test"
        return sizes.test + sizes.nouns if on_test else sizes.val


class Estimator:
    def __init__(self, real: Any, brief: Any, survey: Survey, cells: list[Cell], start: float):
        """`start` is the seconds that a stage takes to import the library."""
        self.real, self.brief, self.survey = real, brief, survey
        self.cells, self.start = cells, start
        self.growth = survey.images / survey.sampled
        self.pooled: dict[str, Loop] = defaultdict(Loop)  # for work that a later stage finds cached
        for cell in cells:
            for name, loop in cell.measured.loops.items():
                self.pooled[name].seconds += loop.seconds
                self.pooled[name].units += loop.units
        self.captioned: dict[str, float] = defaultdict(float)  # by outside system
        self.phrases_cached = False  # splits have nearly the same ones

    def _places(self) -> Iterator[tuple[Place, str]]:
        """Each with the name of what stood in for it."""
        for split, stand_in in stand_ins(self.real).items():
            sizes = self.survey.splits[split]
            yield Place(split, Matrix(self.real), sizes), stand_in
            for run in reruns(self.real, split):
                seed = str(seeds_of(self.real)[1]) if run.further_seed else None
                share = training_set(self.real, run.variant)["share"]
                place = Place(run.split, run.matrix, sizes._replace(train=sizes.train * share))
                yield place, RERUN.join(filter(None, (stand_in, run.variant, seed)))

    def _rate(self, name: str) -> float:
        return self.pooled[name].seconds / max(self.pooled[name].units, 1)

    def _training(self, cell: Cell, place: Place, was: Sizes) -> float:
        loops, matrix = cell.measured.loops, place.matrix
        config = matrix.shared(TrainConfig, "train")
        if cell.model:
            config = matrix.setting(TrainConfig, "train", cell.model)
        if cell.stage == "self_critical":
            config = matrix.setting(SelfCriticalConfig, cell.stage, cell.model).schedule(config)
        validated = min(place.sizes.val, config.validation_images)
        epoch = loops["steps"].seconds * place.sizes.train / was.train
        epoch += loops["validation"].seconds * validated / max(loops["validation"].units, 1)
        done = loops["steps"].seconds + loops["validation"].seconds
        return epoch * config.epochs / (config.processes if cell.model else 1) - done

    def _fitting(self, cell: Cell, place: Place, was: Sizes) -> float:
        brief = params_for(self.brief, cell.split) if RERUN in cell.split else self.brief
        config = getattr(load_settings(Params, place.matrix.params, ""), cell.stage)
        longer = config.epochs * place.sizes.train / (brief[cell.stage]["epochs"] * was.train)
        folds = FOLDS if cell.stage == "evidence" else getattr(config, "folds", 1)
        more: float = cell.measured.loops["steps"].seconds * folds * (longer - 1)
        if cell.stage == "evidence" and config.text and not self.phrases_cached:
            more += self._rate("texts") * config.nouns * config.modifiers
            self.phrases_cached = bool(self.pooled["texts shards"].units)
        return more

    def _outside(self, place: Place) -> float:
        images = 0.0
        for name, entry in outside_on(self.real, place.name).items():
            side = self.survey.side
            most = min(entry.sample or side, side) if entry.model else 0
            new = min(place.captioned(place.sizes) * most / side, most - self.captioned[name])
            self.captioned[name] += new
            images += new
        return images * self._rate("caption shards")

    def _on_split(self, cell: Cell, place: Place) -> tuple[float, float]:
        """The seconds beyond the rehearsal's, and how many times the bytes."""
        assert cell.sizes
        was, measured = cell.sizes, cell.measured
        longer = place.captioned(place.sizes) / place.captioned(was)
        if cell.stage in TRAININGS:
            return self._training(cell, place, was), 1
        if cell.stage in ("vse", "entities", "planner", "evidence"):
            return self._fitting(cell, place, was), 1
        if cell.stage == "decode":
            systems = place.matrix.systems(place.name, cell.model).values()
            texts = sum(system.beam for system in systems if system.rerank == "embed")
            more = self._rate("texts") * texts * place.captioned(place.sizes)
            return measured.loops["search"].seconds * (longer - 1) + more, longer
        if cell.stage == "outside":
            return self._outside(place) - measured.loops["caption shards"].seconds, longer
        if cell.stage == "evaluate":
            return measured.own_seconds * (longer - 1), 1
        return measured.own_seconds * (self.growth - 1), self.growth

    def _on_data(self, cell: Cell) -> tuple[float, float]:
        loops = cell.measured.loops
        if loops["import"].units:  # the whole file was indexed already
            return loops["import"].seconds * (self.growth - 1), self.growth
        if cell.stage in EXTRACTING:
            shards = [
                loop for name, loop in loops.items() if name.endswith(" shards") and loop.units
            ]
            if not shards:  # made from the regions
                return cell.measured.own_seconds * (self.growth - 1), self.growth
            more = sum(loop.seconds for loop in shards) * (
                self.survey.images / self.survey.pictures - 1
            )
            return more, 2 * self.growth  # once in the cache
        if cell.stage == "parse":
            return loops["parse shards"].seconds * (
                self.survey.more_captions - 1
            ), self.survey.more_captions
        if cell.stage == "detector":
            steps = load_settings(Params, self.real, "").detector.steps
            return loops["steps"].seconds * (steps / max(loops["steps"].units, 1) - 1), 1
        return 0, 1

    def _estimate(self, cell: Cell, name: str, more: float, times: float) -> Estimate:
        measured = cell.measured
        memory: float = measured.memory
        memory += self.survey.caption_bytes * (cell.stage not in WITHOUT_CAPTIONS)
        if cell.stage in EXTRACTING:  # a shard, in fp32 and twice in fp16
            shard = min(self.real["regions"].get("shard_size", 1024), self.survey.images)
            memory += 4 * shard * cell.written / self.survey.sampled
        seconds = self.start + max(measured.seconds + more, 0)
        return Estimate(name, seconds, memory, measured.gpu_memory, cell.written * times)

    def __iter__(self) -> Iterator[Estimate]:
        places = list(self._places())
        for cell in self.cells:
            if not cell.split:
                yield self._estimate(cell, cell.stage, *self._on_data(cell))
            for place in (place for place, stand_in in places if stand_in == cell.split):
                split, rerun, _ = place.name.partition(RERUN)
                name = f"{cell.stage}@{split}{'-' * bool(cell.model)}{cell.model}"
                yield self._estimate(
                    cell, f"variants@{split}" if rerun else name, *self._on_split(cell, place)
                )
