"""Find a transformers captioner's files, and load its weights.

Only safetensors are read, and none of the model's own code is run.
"""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from captioning.base.errors import CaptioningError, require, some
from captioning.base.files import digest, file_digest
from captioning.base.hub_logs import quiet_hub
from captioning.base.textfiles import read_json
from captioning.vision.hub_models import require_weights

CONFIG, ADAPTER_CONFIG = "config.json", "adapter_config.json"
WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
ADAPTER_WEIGHTS = "adapter_model.safetensors"
PROCESSOR = ("processor_config.json", "preprocessor_config.json")
READ = (
    ".json",
    ".safetensors",
    ".txt",
    ".jinja",
    ".model",
)  # the files that a folder's digest covers
CONVERTER = "SFconvertbot"  # the Hub's own account, which transformers trusts in the same way


def is_hub_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)) and not Path(name).exists()


def is_model_folder(folder: Path) -> bool:
    return (folder / CONFIG).is_file() or (folder / ADAPTER_CONFIG).is_file()


def gist(error: Exception) -> str:
    return " ".join(str(error).split())[:300]


def _download(name: str, file: str, revision: str | None) -> Path | None:
    """Return None if the model has no such file. Offline, the Hub's local cache is used."""
    quiet_hub()
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    try:
        return Path(hf_hub_download(name, file, revision=revision))
    except EntryNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise CaptioningError(
            f"{name} is no folder here, and the Hub gave no such model ({gist(error)})"
        ) from None


@dataclass(frozen=True)
class Checkpoint:
    name: str
    revision: str  # a Hub model's commit, or a digest of a folder's files
    base: "Checkpoint | None" = None  # the model that a PEFT adapter changes

    @property
    def where(self) -> dict[str, Any]:
        """The keyword arguments that make `from_pretrained` load this revision."""
        pinned = {"revision": self.revision} if is_hub_name(self.name) else {}
        return {"trust_remote_code": False, **pinned}

    def file(self, name: str) -> Path | None:
        if not is_hub_name(self.name):
            return path if (path := Path(self.name, name)).is_file() else None
        from huggingface_hub import try_to_load_from_cache

        # The cache also knows which files a commit lacks, which spares a wait with no network.
        known = try_to_load_from_cache(self.name, name, revision=self.revision)
        if known is None:
            return _download(self.name, name, self.revision)
        return Path(known) if isinstance(known, str) else None

    def with_processor(self) -> "Checkpoint":
        """Return the base model if this is an adapter that was saved without a processor."""
        return self if not self.base or any(map(self.file, PROCESSOR)) else self.base


def _pinned(name: str, revision: str | None) -> Checkpoint:
    if is_hub_name(name):
        found = _download(name, CONFIG, revision) or _download(name, ADAPTER_CONFIG, revision)
        if found is None:
            raise CaptioningError(
                f"{name} is no folder here, and the Hub gave no such model: check the name and "
                "the network"
            )
        return Checkpoint(name, found.parent.name)
    require(
        is_model_folder(Path(name)),
        f"{name} is neither a Hub name (owner/model) nor a folder with a {CONFIG}",
    )
    require(revision is None, f"{name} is a folder, and only a model on the Hub has a revision")
    files = (file for file in Path(name).iterdir() if file.suffix in READ and file.is_file())
    return Checkpoint(name, digest({file.name: file_digest(file) for file in files}))


def find_checkpoint(name: str, revision: str | None = None) -> Checkpoint:
    """Resolve the model, and an adapter's base model, to exact revisions. No weights are fetched."""
    own = _pinned(name, revision)
    path = own.file(ADAPTER_CONFIG)
    if path is None or (not is_hub_name(name) and any(map(own.file, WEIGHTS))):
        return own  # transformers itself loads an adapter that lies beside whole weights
    settings = read_json(path)
    base = settings.get("base_model_name_or_path") if isinstance(settings, dict) else None
    try:
        require(base, "it is empty")
        base_revision = settings.get("revision") if is_hub_name(str(base)) else None
        return Checkpoint(name, own.revision, _pinned(str(base), base_revision))
    except CaptioningError as error:
        raise CaptioningError(
            f"{name} is an adapter, and its base model is not found: correct "
            f"base_model_name_or_path in {path} ({error})"
        ) from None


def _converted(checkpoint: Checkpoint) -> str | None:
    """Find the commit of the Hub's pull request that adds safetensors to this revision, if any.

    transformers does this too, but only for `main`, and it asks the Hub to open a missing request.
    """
    from huggingface_hub import HfApi

    hub, name = HfApi(), checkpoint.name
    requests = hub.get_repo_discussions(
        name, author=CONVERTER, discussion_type="pull_request", discussion_status="open"
    )
    for request in requests:
        commits = hub.list_repo_commits(name, revision=request.git_reference)
        if request.author == CONVERTER and commits[1].commit_id == checkpoint.revision:
            return commits[0].commit_id
    return None


def _with_safetensors(checkpoint: Checkpoint) -> Checkpoint:
    if any(map(checkpoint.file, WEIGHTS)):
        return checkpoint
    name, cause = checkpoint.name, ""
    try:
        if is_hub_name(name) and (commit := _converted(checkpoint)):
            return Checkpoint(name, commit)
    except Exception as error:  # the client's transport has errors of its own
        cause = f", or the Hub cannot be reached ({gist(error)})"
    script = (
        "from transformers import AutoModelForImageTextToText as M, AutoProcessor as P; "
        f'[k.from_pretrained("{name}").save_pretrained("converted") for k in (M, P)]'
    )
    raise CaptioningError(
        f"it has no safetensors weights{cause}. Pickles are never read here. If you trust its "
        f"maker, convert it once, and give --model converted:\n  python -c {shlex.quote(script)}"
    )


def _is_original_florence(checkpoint: Checkpoint) -> bool:
    """Detect Microsoft's Florence-2 models, whose weights do not fit transformers' own class."""
    settings = read_json(path) if (path := checkpoint.file(CONFIG)) else {}
    return settings.get("model_type") == "florence2" and "auto_map" in settings


def _load_whole(checkpoint: Checkpoint, dtype: torch.dtype) -> Any:
    import transformers as hub

    config = hub.AutoConfig.from_pretrained(checkpoint.name, **checkpoint.where)
    require(
        type(config) in hub.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
        f"its type is {config.model_type}, which writes no text about a picture",
    )
    safe = _with_safetensors(checkpoint)
    model, report = hub.AutoModelForImageTextToText.from_pretrained(
        safe.name, dtype=dtype, use_safetensors=True, output_loading_info=True, **safe.where
    )
    require_weights(report["missing_keys"])
    return model


def load_model(checkpoint: Checkpoint, dtype: torch.dtype) -> Any:
    if checkpoint.file(ADAPTER_CONFIG):
        import peft  # noqa: F401  (without peft, transformers would ignore the adapter)

        require(
            checkpoint.file(ADAPTER_WEIGHTS),
            f"it has no {ADAPTER_WEIGHTS}, and pickles are never read here: save the adapter "
            "again with `safe_serialization=True`",
        )
    whole = checkpoint.base or checkpoint
    try:
        model = _load_whole(whole, dtype)
    except Exception:
        require(
            not _is_original_florence(whole),
            "this Florence-2 needs code of its own, which is never run here. Use one in "
            "transformers' layout, such as florence-community/Florence-2-base",
        )
        raise
    if checkpoint.base:
        weights = checkpoint.file(ADAPTER_WEIGHTS)
        assert weights
        report = model.load_adapter(str(weights.parent), use_safetensors=True)
        misfits = sorted({*report.missing_keys, *report.unexpected_keys})
        misfits += sorted(key for key, *_ in report.mismatched_keys)
        require(not misfits, f"the adapter does not fit {whole.name}, at {some(misfits, 3)}")
    return model
