"""Putting held-out pairs into a workspace's params.yaml."""

from collections.abc import Iterable, Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from captioning.base.errors import require
from captioning.base.settings import load_settings
from captioning.base.textfiles import read_yaml
from captioning.benchmark.proposals import NewWords
from captioning.benchmark.splitting import SplitConfig
from captioning.store.layout import PARAMS, USER_FILES
from captioning.workspace.params_file import load_params, write_params
from captioning.workspace.planning import plan_of, refresh_plan

CONCEPTS = USER_FILES / "concepts.yaml"


def pair_splits(params: Any) -> dict[str, SplitConfig]:
    splits = load_settings(dict[str, SplitConfig], params.get("splits"), "splits")
    return {name: split for name, split in splits.items() if split.kind == "common"}


@dataclass(frozen=True)
class HeldOut:
    """What a split of kind `common` has beside its pairs."""

    concepts: Path | None = None
    validation: float = 1
    seed: int = 0

    @classmethod
    def of(cls, folder: Path | None, concepts: Path | None = None) -> Self:
        """As the workspace has it, so that its own synonyms and shares stay."""
        if folder is None:
            return cls(concepts)
        splits = list(pair_splits(read_yaml(folder / PARAMS)).values())
        if not concepts:
            named = {folder / split.concept_file for split in splits if split.concept_file}
            require(len(named) < 2, f"{folder} has several concept files: give one as --concepts")
            concepts = named.pop() if named else next(folder.glob(CONCEPTS.as_posix()), None)
        return cls(concepts, splits[0].validation, splits[0].seed) if splits else cls(concepts)

    @property
    def settings(self) -> dict[str, float]:
        """Those that are not the default."""
        own = {"validation": self.validation, "seed": self.seed}
        return {key: value for key, value in own.items() if value != getattr(HeldOut, key)}


def _add_concepts(path: Path, new: NewWords) -> None:
    """The file's own synonyms and comments stay."""
    concepts: Any = load_params(path) if path.exists() else {"built_in": True}
    for category, words in new.items():
        concepts.setdefault(category, {}).update(words)
    write_params(path, concepts)


def _rename_splits(values: Any, gone: set[str], new: list[str]) -> None:
    """What ran on a split that is replaced runs on those that replace it."""
    for key, value in values.items() if isinstance(values, dict) else ():
        if key in ("splits", "seeds_on") and isinstance(value, list) and gone & set(value):
            values[key] = [name for name in value if name not in (*gone, *new)] + new
        elif key == "beams" and isinstance(value, dict):
            for name in gone & value.keys():
                values[key].update(dict.fromkeys(new, value.pop(name)))
        else:
            _rename_splits(value, gone, new)


def set_pairs(
    params: Any, folder: Path, groups: Sequence[Iterable[str]], new: NewWords, held: HeldOut
) -> list[str]:
    """Replace the splits of kind `common`, and give their names. The concept file gains `new`."""
    old, own, concepts = list(pair_splits(params)), dict[str, Any](held.settings), held.concepts
    if new:
        concepts = concepts or folder / CONCEPTS
        _add_concepts(concepts, new)
    if concepts:
        path, top = concepts.resolve(), folder.resolve()
        own["concept_file"] = str(path.relative_to(top) if path.is_relative_to(top) else path)
    names = [f"common_{n + 1}" for n in range(len(groups))] if len(groups) > 1 else ["common"]
    names = old if len(old) == len(groups) else names
    for name in set(old) - set(names):
        del params["splits"][name]
    for name, pairs in zip(names, groups, strict=True):
        require(name in old or name not in params["splits"], f"splits.{name} is of another kind")
        params["splits"][name] = {"kind": "common", "pairs": list(pairs), **own}
    # "common" also names the kind, so it goes on to mean all of them.
    _rename_splits(params, set(old) - {*names, "common"}, names)
    return names


def save_params(folder: Path, params: Any) -> None:
    """Settings that make no plan are refused, and leave the file as it is."""
    plan_of(folder, params)
    write_params(folder / PARAMS, params)
    with chdir(folder):
        refresh_plan()


def apply_proposal(folder: Path, found: dict[str, Any], held: HeldOut) -> list[str]:
    """`found` is what `captioning pairs --json` prints."""
    params, groups = load_params(folder / PARAMS), [group["pairs"] for group in found["groups"]]
    names = set_pairs(params, folder, groups, found["new_concepts"], held)
    save_params(folder, params)
    return names
