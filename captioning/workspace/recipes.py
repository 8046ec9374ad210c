"""The versions of the built-in recipes: the stages that extract or train, and the architectures.

A release changes a recipe's code far more often than its result, so a stage depends on the recipe's
version. `recipes.json` also has a digest of the code that each version was declared for. If the code
differs, as after a user's edit, the stage depends on its digest instead. Comments and docstrings are
not part of that digest.

`python -m captioning.workspace.recipes` declares the code as it is. `make recipes` tests it first.
"""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path

from captioning.base.files import digest, write_json
from captioning.base.settings import load_settings
from captioning.base.sources import code_digest, plugin_sources, reach, read_source
from captioning.base.textfiles import read_json
from captioning.experiment.plan import Stage
from captioning.language.backends.registry import PARSERS
from captioning.models.registry import ARCHITECTURES
from captioning.vision.embedders.registry import EMBEDDERS
from captioning.vision.extractors.base import Extractor
from captioning.vision.extractors.registry import EXTRACTORS
from captioning.workspace.release import LIBRARY, RECIPES

# The parts that a recipe's version covers. Each part has its own digest, so an edit to one part
# reruns only the stages that use that part. Importing features is cheap, so importers have no version.
VERSIONED_PARTS = {
    "stages.regions": [
        code
        for name, code in EXTRACTORS.items()
        if issubclass(EXTRACTORS.find(name, "regions.backend"), Extractor)
    ],
    "stages.embed": list(EMBEDDERS.values()),
    "stages.parse": list(PARSERS.values()),
}

type Files = dict[str, Path]  # by their path from the folder that they are imported from


@dataclass(frozen=True)
class Recipe:
    version: int
    code: str
    change: str = ""  # how this version's results differ from the last one's, for `update` to say
    parts: dict[str, str] = field(default_factory=dict)  # the digest of each part that it covers


def _module(recipe: str) -> str:
    """The module of `stages.NAME`, `models.NAME`, `training.compose` or a library `module:Class`."""
    if recipe == "training.compose":
        return "captioning.composers.recombining.objective"
    kind, _, name = recipe.partition(".")
    if kind == "models":
        recipe = ARCHITECTURES.get(name, f"captioning.models.{name}")
    return recipe.partition(":")[0]


def _library_files(modules: Iterable[str]) -> Files:
    files = set(reach(modules, LIBRARY.parent, within="captioning")) - {RECIPES}
    return {file.relative_to(LIBRARY.parent).as_posix(): file for file in files}


class Recipes:
    def __init__(self, workspace: Path = Path()) -> None:
        self.workspace = workspace
        self.declared = load_settings(dict[str, Recipe], read_json(RECIPES), "", str(RECIPES))
        self._part_digests = {k: v for r in self.declared.values() for k, v in r.parts.items()}
        self._digest, self._files = cache(code_digest), cache(self._reach)

    def _reach(self, module: str) -> Files:
        if module.startswith("stages."):
            scripts = reach([module], self.workspace, without="captioning")
            own = {file.relative_to(self.workspace).as_posix(): file for file in scripts}
            return own | self._imported_by(scripts, self.workspace)
        return _library_files([module])

    def _imported_by(self, sources: list[Path], root: Path) -> Files:
        names = {name for source in sources for name in read_source(source, root).imports}
        # That package only works out a stage's settings, and the settings file records its result.
        return _library_files(n for n in names if not n.startswith("captioning.workspace."))

    def _digest_of(self, files: Files) -> str:
        return digest({name: self._digest(file) for name, file in files.items()})

    def code(self, recipe: str) -> str:
        return self._digest_of(self._files(_module(recipe)))

    def mark(self, recipe: str) -> int | str:
        """The recipe's version if its code is unmodified, and otherwise the digest of its code."""
        code, declared = self.code(recipe), self.declared.get(recipe)
        return declared.version if declared and declared.code == code else code

    def used_by(self, stage: Stage) -> list[str]:
        """The stage's recipes. A versioned recipe also stands for the parts in VERSIONED_PARTS."""
        own = f"stages.{stage.kind}"
        covered = [*stage.plugins, *(self._part_digests if own in self.declared else ())]
        return [own, *(name for name in stage.code if name not in covered)]

    def marks(self, stage: Stage) -> dict[str, int | str]:
        """The version or digest of all library code that the stage uses, also through a plug-in."""
        ours = self.used_by(stage)
        edited = (n for n in stage.code if n in self._part_digests and self._is_edited(n))
        marks = {recipe: self.mark(recipe) for recipe in (*ours, *edited)}
        counted = {name for recipe in ours for name in self._files(_module(recipe))}
        for plugin in stage.plugins:
            root, sources = plugin_sources(plugin)
            used = self._imported_by(sources, root)
            marks[plugin] = self._digest_of({name: used[name] for name in used.keys() - counted})
        return marks

    def changes_since(self, versions: Mapping[str, int], stages: Iterable[Stage]) -> list[str]:
        """The change notes of the stages' recipes that are newer than `versions`, which default to 1."""
        used = {recipe for stage in stages for recipe in self.used_by(stage)}
        changes = (
            recipe.change
            for name, recipe in self.declared.items()
            if name in used and recipe.version > versions.get(name, 1)
        )
        return list(dict.fromkeys(filter(None, changes)))

    def undeclared(self) -> list[str]:
        """The recipes whose code has changed since recipes.json was last written."""
        changed = [name for name, recipe in self.declared.items() if recipe.code != self.code(name)]
        parts = (part for parts in VERSIONED_PARTS.values() for part in parts)
        return [*changed, *filter(self._is_edited, parts)]

    def _is_edited(self, part: str) -> bool:
        return self._part_digests.get(part) != self.code(part)

    def declare(self) -> None:
        now = {
            name: replace(
                old,
                code=self.code(name),
                parts={part: self.code(part) for part in VERSIONED_PARTS.get(name, ())},
            )
            for name, old in self.declared.items()
        }
        write_json(
            RECIPES, {name: {k: v for k, v in asdict(r).items() if v} for name, r in now.items()}
        )


if __name__ == "__main__":
    Recipes().declare()
