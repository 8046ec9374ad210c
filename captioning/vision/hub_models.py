"""Load and save image models from the Hugging Face Hub, or from a folder in the same layout."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from captioning.base.errors import CaptioningError, require, some
from captioning.base.hub_logs import quiet_hub, quiet_transformers

UNUSED = {"pooler", "mask_token", "num_batches_tracked"}
DETECTOR = ("AutoImageProcessor", "AutoModelForObjectDetection")  # the classes that load one


def hub_revision(name: str, file: str = "config.json") -> str | None:
    """The commit of the local copy of a Hub model, or None if `name` is not a Hub model."""
    quiet_hub()
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with suppress(ValueError, OSError):  # loading the model will report a wrong name
        found = try_to_load_from_cache(name, file)
        if found is None and name.count("/") == 1 and not Path(name).exists():
            found = hf_hub_download(name, file)  # so that a first run knows the commit too
        if isinstance(found, str):
            return Path(found).parent.name
    return None


def require_weights(missing: Iterable[str]) -> None:
    """Refuse missing weights, which transformers would fill at random, unless they are UNUSED."""
    needed = sorted(key for key in missing if not UNUSED.intersection(key.split(".")))
    require(not needed, f"its weights lack {some(needed, 3)}")


def _load(name: str, kind: str) -> Any:
    import transformers

    load = getattr(transformers, kind).from_pretrained
    if not kind.startswith("AutoModel"):
        return load(name, trust_remote_code=False)
    config = _load(name, "AutoConfig")
    if arguments := getattr(config, "model_args", None):
        arguments.pop("num_classes", None)  # transformers would pass this to timm twice
    model, report = load(
        name, config=config, trust_remote_code=False, use_safetensors=True, output_loading_info=True
    )
    require_weights(report["missing_keys"])
    return model


def from_hub(name: str, *kinds: str) -> list[Any]:
    """Load the transformers classes named in `kinds`, by default the image processor and the model.

    No remote code runs, and nothing is unpickled.
    """
    try:
        with quiet_transformers():
            return [_load(name, kind) for kind in kinds or ("AutoImageProcessor", "AutoModel")]
    except (OSError, ValueError) as error:
        role = "detector" if kinds == DETECTOR else "backbone"
        raise CaptioningError(
            f"cannot load the {role} {name!r}: give the Hub name or the folder of an image "
            f"model with safetensors weights ({error})"
        ) from None


def save_from_hub(name: str, folder: Path, *kinds: str) -> None:
    with quiet_transformers():
        for loaded in from_hub(name, *kinds):
            loaded.save_pretrained(folder)
