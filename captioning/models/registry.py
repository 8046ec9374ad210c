"""The architectures that `models.<name>.architecture` can name."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from captioning.base.errors import require, suggestion
from captioning.base.plugins import is_plugin

if TYPE_CHECKING:
    from captioning.models.base import Captioner

# Imported on demand, so that a model's stages depend only on that model's code.
ARCHITECTURES = {
    "updown": "captioning.models.updown:UpDown",
    "analogy": "captioning.models.analogy:Analogy",
    "butr": "captioning.models.butr:Butr",
    "modules": "captioning.models.modules:Modules",
    "transformer": "captioning.models.transformer:Transformer",
    "analogy_transformer": "captioning.models.analogy_transformer:AnalogyTransformer",
    "prior": "captioning.models.prior:Prior",
    "lm": "captioning.models.lm:Lm",
}
# The architectures that need no library but torch.
SELF_CONTAINED = [name for name in ARCHITECTURES if name != "lm"]
# The architectures with `needs_prototypes`. They are listed here so that the plan need not import
# torch.
READS_PROTOTYPES = ("analogy", "analogy_transformer")


def architecture(name: str) -> "type[Captioner]":
    if is_plugin(name):
        from captioning.models.plugin import plugin_architecture

        return plugin_architecture(name)
    require(
        name in ARCHITECTURES,
        f"architecture is {name}, which is neither built in nor a class of your own, as in "
        f"my_code.gru:Gru{suggestion(name, ARCHITECTURES)}",
    )
    found: type[Captioner] = resolve_name(ARCHITECTURES[name])
    return found
