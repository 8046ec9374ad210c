"""The architectures that `models.<name>.architecture` can name."""

from importlib import import_module

from captioning.errors import CaptioningError
from captioning.models.base import Captioner

# Imported on demand, so that a model's stages depend on its own file and no other's.
ARCHITECTURES = {
    "updown": "updown.UpDown",
    "analogy": "analogy.Analogy",
    "butr": "butr.Butr",
    "modules": "modules.Modules",
    "transformer": "transformer.Transformer",
    "analogy_transformer": "analogy_transformer.AnalogyTransformer",
    "prior": "prior.Prior",
}


def source_of(name: str) -> str:
    return f"captioning/models/{ARCHITECTURES[name].split('.')[0]}.py"


def architecture(name: str) -> type[Captioner]:
    if name not in ARCHITECTURES:
        raise CaptioningError(f"architecture is {name}; the choices are {', '.join(ARCHITECTURES)}")
    module, attribute = ARCHITECTURES[name].split(".")
    found: type[Captioner] = getattr(import_module(f"captioning.models.{module}"), attribute)
    return found
