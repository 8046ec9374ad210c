"""The answers that a server has given, kept so that a rerun asks only for the missing ones.

Each answer is a file of its own, written atomically as soon as it arrives. So a killed run loses only
the requests in flight, and several runs can share the folder.
"""

import json
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter

from captioning.base.downloads import cache_folder
from captioning.base.files import digest, write_json
from captioning.base.protocol import Protocol
from captioning.exported.served.answer import Answer

VERSION = 1  # raise it if the same protocol would send another request


class AnswerCache:
    """The answers under one protocol, by the digest of the picture's file."""

    def __init__(self, protocol: Protocol) -> None:
        self.folder = cache_folder("served", digest([VERSION, protocol]))
        self._reader = TypeAdapter(Answer)
        # This also finds a folder that cannot be written before any request is paid for.
        write_json(self.folder / "protocol.json", protocol)

    def _path(self, picture: str) -> Path:
        return self.folder / picture[:2] / f"{picture}.json"  # an atomic write lists its folder

    def get(self, picture: str) -> Answer | None:
        """None if the answer is missing or damaged."""
        try:
            return self._reader.validate_python(json.loads(self._path(picture).read_bytes()))
        except (FileNotFoundError, ValueError):
            return None

    def put(self, picture: str, answer: Answer) -> None:
        write_json(self._path(picture), asdict(answer))
