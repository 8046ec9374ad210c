"""The versions of the built-in recipes: the stages that extract or train, and the architectures.

A release changes a recipe's code far more often than its result, so a stage depends on the version.
`recipes.json` also has the digest of the code that the version was declared for. Any other code,
such as a user's edit to the workspace's copy, counts by its meaning.

`python -m captioning.workspace.recipes` declares the code as it is. `make recipes` tests it first.
"""

from dataclasses import asdict, dataclass
from pathlib import Path

from captioning.base.files import digest, file_digest, write_json
from captioning.base.outside import is_outside
from captioning.base.settings import load_settings
from captioning.base.sources import imported, outside_sources, reach
from captioning.base.textfiles import read_json
from captioning.models.registry import ARCHITECTURES
from captioning.workspace.meaning import meaning

DECLARED = Path("captioning/workspace/recipes.json")

type Marks = dict[str, int | str]  # for each module or file, what stands for its code


@dataclass(frozen=True)
class Recipe:
    version: int
    code: str


def _module(recipe: str) -> str:
    kind, name = recipe.split(".")
    if kind == "stages":
        return recipe
    return ARCHITECTURES.get(name, f"captioning.models.{name}")


class Recipes:
    def __init__(self, root: Path = Path()) -> None:
        """`root` is a workspace or a checkout."""
        self.root, path = root, root / DECLARED
        self.declared = load_settings(dict[str, Recipe], read_json(path), "", str(path))
        self._code: dict[str, str] = {}

    def _reach(self, module: str) -> set[Path]:
        return set(reach(module.partition(":")[0], self.root))

    def code(self, module: str) -> str:
        """`module` may end in `:Name`."""
        if module not in self._code:
            self._code[module] = digest([meaning(self._reach(module)), module.partition(":")[2]])
        return self._code[module]

    def mark(self, recipe: str) -> Marks:
        """For `stages.NAME` or `models.NAME`. One that has no version goes by its code alone."""
        code, declared = self.code(_module(recipe)), self.declared.get(recipe)
        return {recipe: declared.version if declared and declared.code == code else code}

    def architecture(self, name: str) -> Marks:
        if is_outside(name):
            return self.outside(name, "stages.train") | self.mark("models.outside")
        return self.mark(f"models.{name}")

    def outside(self, name: str, stage: str) -> Marks:
        """A user's own files by their bytes, and what they take from the library beyond `stage`."""
        root, files = outside_sources(name)
        marks: Marks = {file.relative_to(root).as_posix(): file_digest(file) for file in files}
        names = {n for file in files for n in imported(file, root) if n.startswith("captioning.")}
        left = {file for module in names for file in reach(module, self.root)}
        for model in ARCHITECTURES:
            own = self._reach(_module(f"models.{model}"))
            if own <= left:
                marks |= self.mark(f"models.{model}")
        for recipe in (stage, *filter(self.declared.get, marks)):
            left -= self._reach(_module(recipe))
        return marks | ({"captioning": meaning(left)} if left else {})

    def undeclared(self) -> list[str]:
        """The recipes whose code is not what their version was declared for."""
        return [name for name, r in self.declared.items() if r.code != self.code(_module(name))]

    def declare(self) -> None:
        now = {n: Recipe(r.version, self.code(_module(n))) for n, r in self.declared.items()}
        write_json(self.root / DECLARED, {name: asdict(recipe) for name, recipe in now.items()})


if __name__ == "__main__":
    Recipes().declare()
