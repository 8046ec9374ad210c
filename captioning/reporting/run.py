"""Read a finished run's scores and models, and average the scores over groups and seeds."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, Self

from captioning.base.protocol import CUT, PROTOCOL, REFUSED, describe
from captioning.base.textfiles import read_json
from captioning.benchmark.split import Split
from captioning.benchmark.splitting import KINDS
from captioning.evaluation.causes import WORD_USES
from captioning.evaluation.estimates import Estimate, mean_over_groups, mean_over_seeds
from captioning.evaluation.scores import BASELINE, Scores, on_sample_of, read_scores
from captioning.evaluation.scoring import COUNTED_WORDS
from captioning.evaluation.sense import PRECISION, UNATTESTED
from captioning.experiment.conditions import Condition
from captioning.experiment.matrix import Matrix
from captioning.experiment.plan import Plan
from captioning.reporting.rows import THRESHOLDS, ReportRow, ending, readable
from captioning.store.artifacts import Header, read_header, read_table
from captioning.store.layout import SplitFiles
from captioning.store.weights import read_weights_header
from captioning.systems.config import SystemConfig

DESCRIBED = (
    "role",
    "system",
    "model",
    "variant",
    "seeds",
    "open",
    "open_because",
    "captions",
    "sample",
)
# Metrics that need several captions for an image.
OF_SEVERAL = re.compile(r"Div-|self-BLEU|\w+@(?!1\b)")


class RowSetup(NamedTuple):
    """The settings and files behind a row at its first seed. Each variant has its own."""

    matrix: Matrix
    condition: Condition
    model: str
    system: str
    config: SystemConfig


def _setups(plan: Plan, split: str) -> dict[str, RowSetup]:
    return {
        key: RowSetup(
            row.first.matrix, row.first, row.model, row.system, row.first.systems[row.system][1]
        )
        for key, row in plan.rows(split).items()
    }


@dataclass(frozen=True)
class SplitRun:
    """The trained models and the scores of one split."""

    name: str
    split: Split
    words: int  # the size of the vocabulary
    entities: Header | None
    systems: dict[str, tuple[str, SystemConfig]]  # each system's model name and settings
    setups: dict[str, RowSetup]  # by row: the systems and their variants
    models: dict[str, Header]
    self_critical: dict[str, Header]
    scores: dict[str, Scores]
    scoring: Header
    diagnosis: dict[str, Scores] = field(default_factory=dict)  # from the `diagnose` stage

    @classmethod
    def read(cls, name: str, plan: Plan) -> Self:
        files, models = SplitFiles(name), plan.matrix.models
        checkpoints = {
            kind: {
                model: read_weights_header(
                    files.checkpoint(model, kind == "self_critical"), "captioner"
                )
                for model in models
                if f"{kind}@{name}-{model}" in plan.stages
            }
            for kind in ("train", "self_critical")
        }
        entities = files.entities / "entities.parquet"
        return cls(
            name,
            Split.read(files.split),
            len(read_table(files.vocabulary, "vocabulary")[0]),
            read_header(entities, "entities") if f"entities@{name}" in plan.stages else None,
            plan.matrix.on(name),
            _setups(plan, name),
            checkpoints["train"],
            checkpoints["self_critical"],
            *read_scores(files.scores),
            read_scores(files.diagnosis)[0] if f"diagnose@{name}" in plan.stages else {},
        )

    @property
    def kind(self) -> str:
        return str(self.split.made_by["kind"])

    @property
    def rows(self) -> dict[str, dict[str, Any]]:
        """Each row's description: systems in params.yaml's order, external ones, reference rows."""
        found = self.scoring["rows"]
        keys = [key for key in dict.fromkeys([*self.setups, *found]) if key in found]
        keys.sort(key=lambda key: found[key].get("role") == "scale")
        return {key: found[key] for key in keys}

    def first_seed(self, key: str) -> int:
        return int(next(iter(self.rows[key].get("seeds") or ()), 0))

    def at_each_seed(self, key: str) -> list[Scores]:
        further = (self.rows[key].get("seeds") or [])[1:]
        return [self.scores[key], *(self.scores[f"{key}@{seed}"] for seed in further)]


def _categories(splits: list[SplitRun]) -> dict[str, str]:
    return {pair: name for split in splits for pair, name in split.scoring["categories"].items()}


def pooled(groups: list[Scores], categories: dict[str, str], seeds: Sequence[int] = ()) -> Scores:
    """Average over groups, whose first seeds are `seeds`. Rates give every pair equal weight."""

    def weight(scores: Scores, name: str) -> int:
        metric, *breakdown = name.split("/")
        pairs = [pair for pair in scores.pairs if f"{metric}/pair/{pair}" in scores.estimates]
        if breakdown[:1] == ["category"]:
            return Counter(map(categories.get, pairs))[breakdown[1]]
        return 1 if breakdown else max(len(pairs), 1)

    estimates = {}
    for name in dict.fromkeys(name for scores in groups for name in scores.estimates):
        has = [name in scores.estimates for scores in groups]
        having = list(compress(groups, has))
        estimates[name] = mean_over_groups(
            [s.estimates[name] for s in having],
            [weight(s, name) for s in having],
            list(compress(seeds, has)),
        )
    pairs = {name: counts for scores in groups for name, counts in scores.pairs.items()}
    details: dict[str, Any] = {
        key: {pair: n for scores in groups for pair, n in scores.details.get(key, {}).items()}
        for key in ("noun_images", "modifier_images", COUNTED_WORDS, WORD_USES)
    }
    for key in ("mean_length", "reference_length", "length_penalty"):
        if all(key in scores.details for scores in groups):
            details[key] = fmean(scores.details[key] for scores in groups)
    return Scores(sum(scores.images for scores in groups), estimates, pairs, details)


def _is_single(row: ReportRow) -> bool:
    if not row.captions:
        return row.key == "people"
    return all(len(each.get("captions", ())) < 2 for each in read_json(Path(row.captions)))


def _notes(details: list[dict[str, Any]]) -> list[str]:
    notes = [describe(details[0][PROTOCOL])] if details[0].get(PROTOCOL) else []
    if cut := sum(each.get(CUT, 0) for each in details):
        scored = "are scored as they are" if details[0].get("cut_kept") else "count as empty"
        notes.append(f"{cut:,} captions were cut off at the token limit, and {scored}")
    if refused := sum(each.get(REFUSED, 0) for each in details):
        notes.append(f"{refused:,} answers were refusals, and count as empty")
    return notes


def _over_seeds(row: ReportRow, seeds: list[Scores]) -> Scores:
    """Average over seeds. An external system without seeds counts as a single training run."""
    if row.is_yardstick:
        return seeds[0]
    by_seed = dict(zip(row.seeds or [0], seeds, strict=False))
    estimates = {
        name: mean_over_seeds({seed: scores.estimates[name] for seed, scores in by_seed.items()})
        for name in seeds[0].estimates
        if all(name in scores.estimates for scores in seeds)
    }
    return replace(seeds[0], estimates=estimates)


def _rows(groups: list[SplitRun]) -> dict[str, ReportRow]:
    """Describe the rows that were scored in every group."""
    rows = {}
    for key, given in groups[0].rows.items():
        if not all(key in group.rows and group.scores[key].estimates for group in groups):
            continue
        row = ReportRow(key, key, **{k: given[k] for k in DESCRIBED if given.get(k) is not None})
        setup = groups[0].setups.get(key)
        architecture = setup.matrix.models[setup.model].architecture if setup else None
        name = readable(row.system or key, architecture)
        if setup and setup.config.edit and setup.system.startswith(THRESHOLDS):
            name = f"{name.partition(',')[0]}, threshold {setup.config.edit.threshold:g}"
        if setup and setup.config.step:
            name = f"{readable(setup.model, architecture)}, step {setup.config.step:,}"
        if row.variant:
            name += f", {ending(row.variant)}"
        details = [group.scores[key].details for group in groups]
        lengths = [each["mean_length"] for each in details if "mean_length" in each]
        rows[key] = replace(
            row,
            name=key if row.role == "outside" else name,
            open=None if (key, row.role) == ("people", "scale") else row.open,  # not a model
            self_critical=bool(setup and setup.config.self_critical),
            reranked=bool(setup and setup.config.rerank),
            step=setup and setup.config.step,
            single=_is_single(row),
            rule=details[0].get("matching"),
            notes=_notes(details),
            words=fmean(lengths) if lengths else None,
        )
    return rows


def _comparable(scores: Scores, row: ReportRow) -> Scores:
    """Drop the top-K and diversity scores of a row that has only one caption per image."""
    kept = {
        name: estimate
        for name, estimate in scores.estimates.items()
        if not (row.single and OF_SEVERAL.match(name))
    }
    return replace(scores, estimates=kept)


@dataclass(frozen=True)
class Run:
    """A finished run's results. `kind` is a kind of split, and `key` names a row."""

    params: Mapping[str, Any]
    plan: Plan
    splits: list[SplitRun]  # those on which some system runs
    # Each by kind of split, then by row:
    rows: dict[str, dict[str, ReportRow]]
    seeds: dict[str, dict[str, list[Scores]]]
    means: dict[str, dict[str, Scores]]  # averaged over seeds
    results: dict[str, dict[str, Scores]]  # the means that are comparable between rows

    @classmethod
    def read(cls, plan: Plan) -> Self:
        names = filter(plan.matrix.on, plan.params["splits"])
        return cls.over(plan, [SplitRun.read(name, plan) for name in names])

    @classmethod
    def over(cls, plan: Plan, splits: list[SplitRun]) -> Self:
        categories = _categories(splits)
        rows, seeds = {}, {}
        for kind in KINDS:
            if groups := [run for run in splits if run.kind == kind]:
                rows[kind] = _rows(groups)
                seeds[kind] = {
                    key: [
                        pooled(list(each), categories, [g.first_seed(key) for g in groups])
                        for each in zip(*(g.at_each_seed(key) for g in groups), strict=False)
                    ]
                    for key in rows[kind]
                }
        return cls.of(plan.params, plan, splits, rows, seeds)

    @classmethod
    def of(
        cls,
        params: Mapping[str, Any],
        plan: Plan,
        splits: list[SplitRun],
        rows: dict[str, dict[str, ReportRow]],
        seeds: dict[str, dict[str, list[Scores]]],
    ) -> Self:
        means, results = {}, {}
        for kind, own in rows.items():
            means[kind] = {key: _over_seeds(row, seeds[kind][key]) for key, row in own.items()}
            results[kind] = {
                key: _comparable(means[kind][key], row)
                for key, row in own.items()
                if not row.sample
            }
        return cls(params, plan, splits, rows, seeds, means, results)

    def alike(self, kind: str, keys: list[str]) -> Self:
        """The run restricted to these rows, and to the seeds that all of them have."""
        rows = [self.rows[kind][key] for key in keys]
        shared = [seed for seed in rows[0].seeds if all(seed in row.seeds for row in rows)]
        if not shared:
            return self
        seeds = {r.key: [self.seeds[kind][r.key][r.seeds.index(s)] for s in shared] for r in rows}
        kept = {row.key: replace(row, seeds=shared) for row in rows}
        return self.of(self.params, self.plan, self.splits, {kind: kept}, {kind: seeds})

    def groups(self, kind: str) -> list[SplitRun]:
        """The splits of this kind. Tables show the mean over them."""
        return [split for split in self.splits if split.kind == kind]

    def first(self, kind: str) -> SplitRun | None:
        """The first split of this kind. All of them have the same systems."""
        return next(iter(self.groups(kind)), None)

    def systems(self, kind: str) -> dict[str, tuple[str, SystemConfig]]:
        split = self.first(kind)
        return split.systems if split else {}

    def setups(self, kind: str) -> dict[str, RowSetup]:
        split = self.first(kind)
        return split.setups if split else {}

    def estimate(self, kind: str, system: str, metric: str) -> Estimate | None:
        scores = self.results.get(kind, {}).get(system)
        return scores.estimates.get(self.metric(metric)) if scores else None

    def difference(self, kind: str, a: str, b: str, metric: str) -> Estimate | None:
        """`a` minus `b`. Rows that share a trained model are compared on their common seeds."""
        first, second = (self.estimate(kind, key, metric) for key in (a, b))
        if first is None or second is None:
            return None
        one, other = self.rows[kind][a], self.rows[kind][b]
        if one.network and one.network == other.network and one.seeds != other.seeds:
            name = self.metric(metric)
            shared = [seed for seed in one.seeds if seed in other.seeds]
            first, second = (
                mean_over_seeds(
                    {
                        seed: scores.estimates[name]
                        for seed, scores in zip(row.seeds, self.seeds[kind][row.key], strict=True)
                        if seed in (shared or row.seeds)
                    }
                )
                for row in (one, other)
            )
        return first - second

    def rivals(self, kind: str) -> int:
        """The number of systems compared with the baseline, for Bonferroni's correction."""
        rows = self.rows[kind].values()
        return max(1, sum(not (row.role == "scale" or row.sample or row.step) for row in rows) - 1)

    def gain(self, kind: str, a: str, b: str, metric: str) -> Estimate | None:
        """`a` minus `b`, with the interval widened for the number of systems compared."""
        found = self.difference(kind, a, b, metric)
        return found and replace(found, comparisons=self.rivals(kind))

    def costs(self, kind: str, a: str, b: str) -> list[Estimate | None]:
        """The differences in pair precision and unattested pairs, which may offset more recall."""
        return [self.difference(kind, a, b, metric) for metric in (PRECISION, UNATTESTED)]

    def baseline_on_sample(self, kind: str, key: str) -> Scores | None:
        """The baseline's scores at its first seed, on the sample that the row `key` captioned."""
        groups = self.groups(kind)
        found = [group.scores.get(on_sample_of(key)) for group in groups]
        return pooled(list(filter(None, found)), _categories(groups)) if all(found) else None

    def metric(self, name: str) -> str:
        """Expand a metric's short name: `R` to this run's R@K, and `graph` to SPICE or GraphF."""
        scored = self.splits[0].scores.values()
        graph = "SPICE" if any("SPICE" in scores.estimates for scores in scored) else "GraphF"
        if name.startswith("graph"):
            return graph + name.removeprefix("graph")
        return self.recall + name[1:] if name.split("/")[0] == "R" else name

    @property
    def kinds(self) -> list[str]:
        """The kinds of split that have results, with the standard split last."""
        return sorted(self.results, key=lambda kind: kind == "standard")

    @property
    def matrix(self) -> Matrix:
        return self.plan.matrix

    @property
    def dataset(self) -> str:
        return str(self.params["prepare"]["dataset"])

    @property
    def part(self) -> str:
        return str(self.splits[0].scoring["part"])

    @property
    def recall(self) -> str:
        return f"R@{self.top}"

    @property
    def top(self) -> int:
        return int(self.splits[0].scoring["top"])

    def alarms(self, kind: str, k: int) -> list[str]:
        """The false-alarm metrics that net recall uses: two for a pair, one for a rare concept."""
        starts = ("noun_", "modifier_") if kind == "common" else ("",)
        return [f"{start}false_alarms@{k}" for start in starts]

    def beside_recall(self, kind: str, k: int) -> list[str]:
        """The metrics that every table shows beside recall, since recall alone rewards guessing."""
        return [*self.alarms(kind, k), PRECISION]

    def baseline(self, kind: str) -> ReportRow:
        rows = [row for row in self.rows[kind].values() if row.role == "system"]
        return next((row for row in rows if row.key == BASELINE), rows[0])
