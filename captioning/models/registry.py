"""What `models.<name>.architecture` can name."""
# Plumbing: a model's or a system's fingerprint follows its own line here.

from pkgutil import resolve_name

from captioning.base.errors import CaptioningError
from captioning.base.outside import is_outside
from captioning.models.base import Captioner
from captioning.models.outside import outside_architecture

# Imported on demand, so that a model's stages depend on its own file and no other's.
ARCHITECTURES = {
    "updown": "captioning.models.updown:UpDown",
    "analogy": "captioning.models.analogy:Analogy",
    "butr": "captioning.models.butr:Butr",
    "modules": "captioning.models.modules:Modules",
    "transformer": "captioning.models.transformer:Transformer",
    "analogy_transformer": "captioning.models.analogy_transformer:AnalogyTransformer",
    "prior": "captioning.models.prior:Prior",
}


def architecture(name: str) -> type[Captioner]:
    if is_outside(name):
        return outside_architecture(name)
    if name not in ARCHITECTURES:
        raise CaptioningError(
            f"architecture is {name}; the choices are {', '.join(ARCHITECTURES)}, or a class of "
            "your own, as in my_code.gru:Gru"
        )
    found: type[Captioner] = resolve_name(ARCHITECTURES[name])
    return found
