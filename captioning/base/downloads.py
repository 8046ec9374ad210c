"""The user's cache folder, and downloads into it."""
# Plumbing: no result depends on this file.

import os
import zipfile
from pathlib import Path

import platformdirs
from filelock import FileLock

from captioning.base.errors import CaptioningError


def cache_folder(*parts: str) -> Path:
    root = os.environ.get("CAPTIONING_CACHE") or platformdirs.user_cache_dir("captioning")
    folder = Path(root, *parts).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def download_and_unpack(url: str, folder: Path, advice: str, sha256: str | None = None) -> None:
    """Unpack the zip archive at `url` into `folder`, once, however many processes ask."""
    import pooch

    name = url.rsplit("/", 1)[-1]
    done = folder / f".{name}.done"
    with FileLock(folder / f".{name}.lock"):
        if done.exists():
            return
        try:
            archive = Path(pooch.retrieve(url, sha256, name, folder, progressbar=True))
            with zipfile.ZipFile(archive) as members:
                members.extractall(folder)
        except (OSError, ValueError, zipfile.BadZipFile) as error:
            raise CaptioningError(f"cannot download {url}: {advice} ({error})") from None
        finally:
            (folder / name).unlink(missing_ok=True)
        done.touch()
