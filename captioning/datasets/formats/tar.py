"""Tar shards as WebDataset writes them: `0001.jpg` beside `0001.txt` or `0001.json`."""

import io
import lzma
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from captioning.base.errors import CaptioningError, require
from captioning.base.names import is_picture
from captioning.base.textfiles import decode_text
from captioning.datasets.formats.opened import TAR, OpenedFile, picture_digest
from captioning.datasets.formats.text_files import is_text_file, text_file_rows
from captioning.datasets.keys.choice import KeyChooser
from captioning.datasets.rows import NotCaptions

ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
MAX_PICTURE, MAX_TEXT = 2**28, 2**20  # bytes of one member


def is_tar(path: Path) -> bool:
    return path.name.lower().endswith(ENDINGS)


def full_ending(path: Path) -> str:
    """The ending of a file's name, which for a compressed tar file has two parts."""
    return next((ending for ending in ENDINGS if path.name.lower().endswith(ending)), path.suffix)


def member_name(member: tarfile.TarInfo) -> str:
    return "/".join(part for part in member.name.split("/") if part not in ("", "."))


def _members(path: Path) -> Iterator[tuple[str, bytes]]:
    """The plain files that may be pictures or captions. Links and devices are never followed."""
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                name = member_name(member)
                require(
                    ".." not in name.replace("\\", "/").split("/"),
                    f"{path} has a member that points outside the archive: {member.name!r}",
                )
                hidden = any(part.startswith((".", "__MACOSX")) for part in name.split("/"))
                if hidden or not member.isfile() or not (is_picture(name) or is_text_file(name)):
                    continue
                limit = MAX_PICTURE if is_picture(name) else MAX_TEXT
                if member.size > limit:
                    raise NotCaptions(
                        f"{path}: {name} is larger than the limit of {limit >> 20} MiB for one "
                        "sample's file. If this is a whole data set's archive, unpack it first"
                    )
                yield name, (archive.extractfile(member) or io.BytesIO()).read()
            archive.fileobj.seek(archive.offset)  # tarfile takes a broken header for the end
            if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError("it is cut short or damaged")
    except (tarfile.TarError, OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = str(error).partition(":\n")[0]
        raise CaptioningError(f"cannot read the tar file {path}: {cause}") from None


def pictures_in(path: Path) -> Iterator[bytes]:
    return (data for name, data in _members(path) if is_picture(name))


def open_tar(path: Path, chooser: KeyChooser) -> OpenedFile:
    found: dict[str, bytes] = {}  # a text's bytes, or a picture's digest
    for name, data in _members(path):
        kept = picture_digest(data).encode() if is_picture(name) else data
        require(
            found.setdefault(name, kept) == kept, f"{path} has two different files named {name}"
        )
    where = f"{path}, "
    rows = text_file_rows(list(found), lambda n: decode_text(found[n], where + n), where, chooser)
    if not rows:
        raise NotCaptions(
            f"{path} has no picture with a text of its name, as in 0001.jpg and 0001.txt. If it is "
            "a whole data set's archive, unpack it first"
        )
    for row in rows:
        if (file := row.values["file"]) in found:
            row.picture = found[file].decode()
    return OpenedFile(TAR, rows, chooser)
