"""What `models.<name>.architecture` can name."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from captioning.base.errors import require, suggestion
from captioning.base.plugins import is_plugin

if TYPE_CHECKING:
    from captioning.models.base import Captioner

# Imported on demand, so that a model's stages depend on its own file and no other's.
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
# Those that need nothing but torch.
SELF_CONTAINED = [name for name in ARCHITECTURES if name != "lm"]
# Those with `needs_prototypes`, for the plan, which is made without torch.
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
