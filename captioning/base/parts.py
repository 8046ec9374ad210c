"""Parts: the interchangeable pieces of the pipeline, and the registries that find them by name.

A part is a region extractor, an embedder, a parser, a search, a re-ranker or a metric. Its class
declares everything that other code must know about it, so no other code tests a part's name.

`captioning init` reads these declarations and must work without torch. So a built-in part imports
torch inside the methods that use it.
"""

import shutil
from abc import ABC
from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import asdict, dataclass, field, is_dataclass, replace
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from captioning.base.errors import require, suggestion
from captioning.base.plugins import is_plugin, plugin_class

type Need = Literal[
    "pictures",  # the image files
    "weights",  # pretrained weights, which an export must carry
    "gpu",  # runs on a GPU if there is one, so a flow reserves a GPU for its stage
    "precision",  # follows the `precision` key of params.yaml
    "vocabulary",  # works on the split's list of words, and not on a model's own tokens
    # The rest are for metrics.
    "java",
    "old java",
    "parser",
    "torch",
    "instances",  # COCO's object annotations
    "ranked",  # several captions for each image
    "words",  # captions with spaces between their words
    "english",
    "several images",  # the score of an image depends on the other images' references
]

OPTIONS = "options"  # the key that holds a plug-in's settings


@dataclass(frozen=True)
class NoSettings:
    pass


class Part(ABC):  # noqa: B024
    """The declarations that every kind of part has. A value may also be set in `__init__`."""

    title: str = ""  # how a report names the part
    needs: tuple[Need, ...] = ()
    programs: Collection[str] = ()  # executables that must be on the PATH
    helpers: Collection[str] = ()  # the kinds of stage whose outputs it reads, such as "vse"
    # False if the part was trained on text other than the split's training captions, True if it
    # was not, and None if that is unknown.
    closed: bool | None = None


class ConfiguredPart[O](Part):
    """A part with its settings. Constructing it is cheap, and `load` does the slow work."""

    Options: ClassVar[type] = NoSettings  # the dataclass of its settings

    def __init__(self, name: str, options: O) -> None:
        self.name, self.options = name, options  # `name` is as written in params.yaml
        self.title = self.title or name

    @property
    def weights(self) -> str:
        """The name of its pretrained weights, which is also its key in `evaluate.declared`."""
        return self.name

    def missing(self) -> str | None:
        """Name any software that the part needs and that is not installed, and how to get it."""
        absent = [program for program in self.programs if not shutil.which(program)]
        return f"{' and '.join(absent)} on the PATH" if absent else None

    def load(self, device: Any) -> None:
        """Build the part's networks on `device`."""

    def loaded(self, device: Any) -> Self:
        """Return a copy with the weights loaded. The original stays small, to send to a cluster."""
        part = copy(self)
        part.load(device)
        return part


class Registry[P: Part](dict[str, str]):
    """Maps each built-in part's name to its class, written as `module:Class`.

    The classes are imported on demand, so a stage depends on the code of its own parts only.
    """

    def __init__(self, classes: Mapping[str, str], plugin_base: str | None = None) -> None:
        """`plugin_base` names the public base class, if users may write parts of this kind."""
        super().__init__(classes)
        self.plugin_base = plugin_base

    def check(self, name: str, key: str) -> None:
        """Check the name that the setting `key` gives. No plug-in is imported."""
        is_known = name in self or (self.plugin_base and is_plugin(name))
        require(is_known, f"{key} is {name}{suggestion(name, self)}")

    def code(self, name: str) -> str:
        """The part's class as `module:Class`."""
        return self.get(name, name)

    def find(self, name: str, key: str) -> type[P]:
        self.check(name, key)
        found: type[P] = resolve_name(self[name]) if name in self else plugin_class(name, key)
        if name not in self:
            require(
                issubclass(found, resolve_name(str(self.plugin_base))),
                f"{key} is {name}, which must subclass {self.plugin_base}",
            )
            lacking = " and ".join(sorted(found.__abstractmethods__))
            require(not lacking, f"{key} is {name}, which must define {lacking}")
            require(
                is_dataclass(getattr(found, "Options", NoSettings)),
                f"{key} is {name}, whose Options must be a dataclass",
            )
        return found


@dataclass(frozen=True)
class BackendConfig[P: ConfiguredPart[Any]]:
    """A section of params.yaml whose `backend` key chooses a part.

    A subclass gets a field for each built-in part's settings, such as `regions.grid`. Reading the
    section imports no plug-in, so an export's manifest is safe to read before it is trusted.
    """

    backend: str
    options: dict[str, Any] = field(default_factory=dict, kw_only=True)  # a plug-in's settings

    if TYPE_CHECKING:
        section: ClassVar[str]
        registry: ClassVar[Registry[Any]]

    def __init_subclass__(cls, section: str, registry: Registry[Any]) -> None:
        super().__init_subclass__()
        cls.section, cls.registry = section, registry
        kinds = {name: registry.find(name, section).Options for name in registry}
        for name, kind in kinds.items():
            setattr(cls, name, field(default_factory=kind))
        cls.__annotations__ = kinds | cls.__annotations__

    def __post_init__(self) -> None:
        self.registry.check(self.backend, "backend")

    @property
    def options_key(self) -> str:
        """The key in this section that holds the chosen part's settings."""
        return OPTIONS if is_plugin(self.backend) else self.backend

    @property
    def code(self) -> str:
        return self.registry.code(self.backend)

    @cached_property
    def part(self) -> P:
        from captioning.base.settings import load_settings  # late, to keep `--help` quick

        kind = self.registry.find(self.backend, f"{self.section}.backend")
        options = getattr(self, self.options_key)
        if is_plugin(self.backend):
            options = load_settings(kind.Options, options, f"{self.section}.{OPTIONS}")
        part: P = kind(self.backend, options)
        return part

    def with_options(self, options: Any) -> Self:
        """A copy in which the chosen part has these settings."""
        values: Any = asdict(options) if is_plugin(self.backend) else options
        return replace(self, **{self.options_key: values})

    def made_by(self, *shared: str) -> dict[str, Any]:
        """The chosen part and its settings, with the `shared` keys, for an artifact's header."""
        own = asdict(self.part.options)
        own = {OPTIONS: own} if is_plugin(self.backend) else own
        return {key: getattr(self, key) for key in ("backend", *shared)} | own

    @classmethod
    def from_header(cls, made_by: Mapping[str, Any], *shared: str) -> Self:
        """The settings that made an artifact, whatever params.yaml says now."""
        from captioning.base.settings import load_settings

        values = {key: made_by[key] for key in ("backend", *shared) if key in made_by}
        own = {k: v for k, v in made_by.items() if k not in (*values, "first", "total")}
        values |= own if is_plugin(values["backend"]) else {values["backend"]: own}
        return load_settings(cls, values, "", "the artifacts")
