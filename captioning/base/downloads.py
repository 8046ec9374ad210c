"""The user's cache folder, and downloads that resume after a broken connection."""

import functools
import logging
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs
from filelock import FileLock
from tqdm import tqdm

from captioning.base.errors import CaptioningError, require
from captioning.base.files import file_digest

log = logging.getLogger(__name__)

CHUNK = 2**16
TIMEOUT_SECONDS = 60
FIRST_WAIT_SECONDS = 1.0  # doubled after each failure
# How many failures in a row with no new bytes end a download: if the server never sent any bytes,
# and if it did.
ATTEMPTS_UNANSWERED, ATTEMPTS = 3, 9
BUSY = (408, 429, 500, 502, 503, 504)
ELSEWHERE = "set CAPTIONING_CACHE to a folder that can be written"
_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body)", re.IGNORECASE)


def cache_folder(*parts: str) -> Path:
    root = os.environ.get("CAPTIONING_CACHE") or platformdirs.user_cache_dir("captioning")
    folder = Path(root, *parts).absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CaptioningError(
            f"cannot make the cache folder {folder} ({error.strerror}): {ELSEWHERE}"
        ) from None
    return folder


@functools.cache
def _scratch(cause: str) -> TemporaryDirectory[str]:
    log.warning("%s. Continuing without the cache", cause)
    return TemporaryDirectory(prefix="captioning-")


def cache_or_scratch(name: str) -> Path:
    """Return a cache folder for results that can be recomputed.

    If the cache cannot be written, as in many containers, return a temporary folder that lasts as
    long as this process.
    """
    try:
        folder = cache_folder(name)
        require(os.access(folder, os.W_OK), f"cannot write the cache folder {folder}: {ELSEWHERE}")
    except CaptioningError as error:
        folder = Path(_scratch(str(error)).name, name)
        folder.mkdir(exist_ok=True)
    return folder


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _receive(url: str, part: Path) -> None:
    """Make one request for the bytes that `part` lacks. Raise an error if it is still incomplete."""
    import requests

    have = _size(part)
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as reply:
        status, given = reply.status_code, reply.headers.get("Content-Range", "")
        if status == 416:
            if given == f"bytes */{have}":
                return
            part.unlink(missing_ok=True)  # the partial file is longer than the server's file
        if status in (416, *BUSY):
            raise requests.ConnectionError(f"the server answers {status} {reply.reason}")
        require(status in (200, 206), f"the server answers {status} {reply.reason}")
        chunks = reply.iter_content(CHUNK)
        first = next(chunks, b"")
        if status == 206:
            span = re.fullmatch(rf"bytes {have}-\d+/(\d+)", given)
            if span is None:
                raise CaptioningError(f"the server was asked for byte {have} on, and sends {given}")
            total = int(span[1])
        else:  # the server sends the whole file, even if a range was requested
            require(not _PAGE.match(first), "the server answers with a web page, not the file")
            have, total = 0, int(reply.headers.get("Content-Length", 0))
        with (
            part.open("ab" if have else "wb") as file,
            tqdm(
                None,
                url.rsplit("/", 1)[-1],
                total,
                initial=have,
                unit="B",
                unit_scale=True,
                delay=2,
            ) as bar,
        ):
            for chunk in chain([first], chunks):
                bar.update(file.write(chunk))
    if _size(part) < total:
        raise requests.ConnectionError(f"the server sent {_size(part):,} of {total:,} bytes")


def _fetch(url: str, path: Path, sha256: str | None) -> None:
    """Download `url` to `path`, retrying and resuming after network errors, and verify any checksum."""
    import requests
    import tenacity

    part = path.with_name(f".{path.name}.part")
    most, failures = _size(part), 0

    def gives_up(state: tenacity.RetryCallState) -> bool:
        return failures >= (ATTEMPTS if most else ATTEMPTS_UNANSWERED)

    def failed(state: tenacity.RetryCallState) -> None:
        nonlocal most, failures
        failures = 1 if _size(part) > most else failures + 1
        most = max(most, _size(part))
        log.warning("the download of %s was interrupted at %s bytes", url, f"{_size(part):,}")

    errors = requests.exceptions
    tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(
            (errors.ConnectionError, errors.ChunkedEncodingError, errors.Timeout)
        ),
        after=failed,
        wait=lambda _: FIRST_WAIT_SECONDS * 2 ** (failures - 1),
        stop=gives_up,
        reraise=True,
    )(_receive, url, part)
    if sha256 and (found := file_digest(part)) != sha256:
        part.unlink()
        raise CaptioningError(f"its SHA-256 is {found}, not {sha256}")
    part.rename(path)


@contextmanager
def _downloading(url: str, path: Path, advice: str) -> Iterator[None]:
    """Lock `path` against other processes, and add `advice` to a download error.

    Disk errors are not download errors, and pass through unchanged.
    """
    import requests

    with FileLock(path.with_name(f".{path.name}.lock")):
        try:
            yield
        except (CaptioningError, requests.RequestException) as error:
            kept = _size(path.with_name(f".{path.name}.part"))
            again = f"run this again to go on from {kept:,} bytes, or " if kept else ""
            raise CaptioningError(f"cannot download {url}: {again}{advice} ({error})") from None


def download(url: str, folder: Path, advice: str, sha256: str) -> Path:
    """Download `url` into `folder` and return its path, unless it is there with the right checksum."""
    path = folder / url.rsplit("/", 1)[-1]
    with _downloading(url, path, advice):
        if not (path.exists() and file_digest(path) == sha256):
            _fetch(url, path, sha256)
    return path


def download_and_unpack(url: str, folder: Path, advice: str, sha256: str | None = None) -> None:
    """Download a zip archive and unpack it into `folder`, unless that has been done already.

    An archive that the user has put into `folder` is used in place of a download.
    """
    archive = folder / url.rsplit("/", 1)[-1]
    done = folder / f".{archive.name}.done"
    with _downloading(url, archive, advice):
        if done.exists():
            return
        if not archive.exists():
            _fetch(url, archive, sha256)
        try:
            with zipfile.ZipFile(archive) as members:  # extracting checks each member's CRC
                for member in tqdm(members.infolist(), "unpack", unit="file", delay=2):
                    members.extract(member, folder)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            damaged = archive.replace(archive.with_name(f"{archive.name}.damaged"))
            raise CaptioningError(
                f"the archive is damaged, and was set aside as {damaged}: {error}"
            ) from None
        done.touch()
        archive.unlink()
        archive.with_name(f"{archive.name}.damaged").unlink(missing_ok=True)
