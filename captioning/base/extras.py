"""Heavy libraries are optional. If one is missing, the error names the pip extra that installs it."""

from collections.abc import Iterator
from contextlib import contextmanager

from captioning.base.errors import CaptioningError

EXTRAS = {
    "caption": ("open_clip", "peft", "safetensors", "torch", "torchvision", "transformers"),
    "pipeline": ("dvc", "dvclive", "matplotlib", "stanza", "tenacity"),
    "served": ("openai",),
    "hdf5": ("h5py",),
    "prefect": ("prefect", "psutil"),
    "cluster": ("distributed",),
}


@contextmanager
def naming_extras() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        missing = (error.name or "").partition(".")[0]
        for extra, modules in EXTRAS.items():
            if missing in modules:
                raise CaptioningError(
                    f"this needs {missing}, which is not installed: in a clone of the project, "
                    f'run `pip install ".[{extra}]"`'
                ) from None
        raise
