"""Against a server on loopback that misbehaves as told."""

import errno
import hashlib
import io
import random
import time
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from captioning.base import downloads
from captioning.base.errors import CaptioningError
from captioning.datasets import prepare
from captioning.datasets.location import PrepareConfig
from captioning.datasets.published import coco

CONTENT = random.Random(0).randbytes(20 * downloads.CHUNK)
with zipfile.ZipFile(_packed := io.BytesIO(), "w") as _archive:
    _archive.writestr("pictures/a.bin", CONTENT)
ARCHIVE = _packed.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, body, status, headers = self.server, self.server.body, 200, {}
        faults = (server.faults.pop(0) if server.faults else "").split()
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.starts.append(start)
        if "page" in faults:
            body = b"\n<!DOCTYPE html><title>Sign in</title>"
        elif faults and faults[0].isdecimal():
            status, body = int(faults[0]), b""
        elif start >= len(body):
            status, body, headers = 416, b"", {"Content-Range": f"bytes */{len(body)}"}
        elif start and "whole" not in faults:
            headers = {"Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}"}
            status, body = 206, body[start:]
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: downloads.CHUNK] if "drop" in faults else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.faults, server.starts, server.waits = ARCHIVE, [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}/all.zip"
        monkeypatch.setattr(time, "sleep", server.waits.append)
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def unpack(server, folder, *faults):
    server.faults, server.starts = list(faults), []
    downloads.download_and_unpack(server.url, folder, "fetch it by hand")
    assert (folder / "pictures/a.bin").read_bytes() == CONTENT
    assert not [path for path in folder.iterdir() if path.is_file() and path.stat().st_size]
    return [start // downloads.CHUNK for start in server.starts]


def test_a_line_that_keeps_dropping_loses_nothing(server, tmp_path):
    assert unpack(server, tmp_path, *["drop"] * 12) == list(range(13))
    assert unpack(server, tmp_path) == []


def test_a_server_that_ignores_ranges_gives_the_whole_file_again(server, tmp_path):
    assert unpack(server, tmp_path, "drop", "drop", "whole drop", "whole") == [0, 1, 2, 1]


def test_waits_double_and_a_later_run_goes_on(server, tmp_path):
    with pytest.raises(CaptioningError, match=r"go on from 65,536 bytes, or fetch it .*503"):
        unpack(server, tmp_path, "drop", *["503"] * 20)
    assert server.waits == [1, 2, 4, 8, 16, 32, 64, 128]
    assert unpack(server, tmp_path) == [1]


def test_a_missing_file_is_not_asked_for_again(server, tmp_path):
    with pytest.raises(CaptioningError, match=r"all\.zip: fetch it by hand .*404"):
        unpack(server, tmp_path, "404")
    assert server.starts == [0]


def test_a_web_page_is_named_and_costs_no_bytes(server, tmp_path):
    with pytest.raises(CaptioningError, match="answers with a web page"):
        unpack(server, tmp_path, "drop", "drop", "page")
    assert unpack(server, tmp_path) == [2]


@pytest.mark.parametrize(("extra", "requests"), [(b"", 1), (b"more", 2)])
def test_a_part_that_is_whole_or_too_long(server, tmp_path, extra, requests):
    (tmp_path / ".all.zip.part").write_bytes(ARCHIVE + extra)
    assert len(unpack(server, tmp_path)) == requests


def test_a_full_disk_keeps_the_archive(server, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(zipfile.ZipFile, "extract", full)
        unpack(server, tmp_path)
    assert unpack(server, tmp_path) == []


def test_one_wrong_byte_fails_the_crc_and_the_next_run_fetches_it_anew(server, tmp_path):
    server.body = ARCHIVE[:999] + bytes([ARCHIVE[999] ^ 1]) + ARCHIVE[1000:]
    with pytest.raises(CaptioningError, match=r"set aside as .*all\.zip\.damaged: Bad CRC"):
        unpack(server, tmp_path)
    server.body = ARCHIVE
    assert unpack(server, tmp_path) == [0]


def test_a_checksum_is_held_to(server, tmp_path):
    right = hashlib.sha256(ARCHIVE).hexdigest()
    with pytest.raises(CaptioningError, match=f"its SHA-256 is {right}"):
        downloads.download(server.url, tmp_path, "", "0" * 64)
    assert not (tmp_path / "all.zip").exists()
    (tmp_path / "all.zip").write_bytes(b"edited")
    for _ in range(2):
        assert downloads.download(server.url, tmp_path, "", right).read_bytes() == ARCHIVE
    assert server.starts == [0, 0]


@pytest.fixture
def lists(server, monkeypatch):
    """Stand-ins for Karpathy's file and archive. The server has only the archive."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(coco.KARPATHY, b"the lists")
    server.body = packed.getvalue()
    for source, name, body in (
        ("LISTS", coco.KARPATHY, b"the lists"),
        ("ORIGINAL", "caption_datasets.zip", server.body),
    ):
        monkeypatch.setattr(coco, source, server.url.replace("all.zip", name))
        monkeypatch.setattr(coco, f"{source}_SHA256", hashlib.sha256(body).hexdigest())
    return {coco.KARPATHY: b"the lists", "caption_datasets.zip": server.body}


@pytest.mark.parametrize("fault", ["404", "page", "other bytes"])
def test_karpathys_lists_have_a_second_source(server, lists, tmp_path, fault):
    server.faults = [fault]
    for _ in range(2):
        coco.fetch_lists(tmp_path)
        assert (tmp_path / coco.KARPATHY).read_bytes() == b"the lists"
    assert len(server.starts) == 2


def test_with_both_sources_down_the_error_says_where_a_copy_goes(server, lists, tmp_path):
    server.faults = ["404", "404"]
    with pytest.raises(CaptioningError, match=f"put a copy of .* into {tmp_path}"):
        coco.fetch_lists(tmp_path)


@pytest.mark.parametrize("name", [coco.KARPATHY, "caption_datasets.zip"])
def test_a_local_copy_of_the_lists_is_checked_and_used(server, lists, tmp_path, name):
    (tmp_path / name).write_bytes(b"<html>Not found</html>")
    with pytest.raises(CaptioningError, match=f"{name} is not the published file"):
        coco.fetch_lists(tmp_path)
    (tmp_path / name).write_bytes(lists[name])
    coco.fetch_lists(tmp_path)
    assert (tmp_path / coco.KARPATHY).read_bytes() == b"the lists"
    assert not server.starts


def test_cocos_archives_are_held_to_their_checksums(server, lists, tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONING_CACHE", str(tmp_path))
    monkeypatch.setitem(coco.ARCHIVES, server.url, "0" * 64)
    monkeypatch.setitem(prepare.PUBLISHED, "coco", (coco.read_coco, [server.url]))
    with pytest.raises(CaptioningError, match=r"all\.zip.*its SHA-256 is \w+, not 0000"):
        prepare.prepare(PrepareConfig("coco", download=True), tmp_path / "out")
