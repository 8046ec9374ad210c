"""A server's address and its API key, and how the key is kept out of messages and files."""

import logging
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Self
from urllib.parse import quote, urlsplit

from captioning.base.errors import CaptioningError, require

log = logging.getLogger(__name__)

KEY_VARIABLE = "OPENAI_API_KEY"
HIDDEN = "[API key]"
# A placeholder for a server that needs no key, such as "x" or "anything", may be a word of a caption.
PLACEHOLDER = re.compile(".{,7}|[A-Za-z]{,12}")
NOT_A_URL = "--endpoint takes the server's base URL, such as http://localhost:8000/v1"


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


@dataclass(frozen=True)
class Endpoint:
    url: str
    key: str = field(repr=False)  # empty if the server needs none

    @classmethod
    def checked(cls, url: str) -> Self:
        """Take the key from the environment. No error repeats the URL, which may contain a secret."""
        key = os.environ.get(KEY_VARIABLE, "").strip()
        # The HTTP library would quote the whole key in its error about a bad header.
        require(
            re.fullmatch("[!-~]*", key),
            f"{KEY_VARIABLE} has a space, a line break or a character that is not ASCII",
        )
        try:
            parts = urlsplit(url)
            host, _ = parts.hostname or "", parts.port
        except ValueError:
            raise CaptioningError(NOT_A_URL) from None
        is_plain = url.isprintable() and " " not in url
        require(parts.scheme in ("http", "https") and host and is_plain, NOT_A_URL)
        endpoint = cls(url.rstrip("/"), key)
        require(
            "@" not in parts.netloc and not {"?", "#"} & set(url) and endpoint.cleaned(url) == url,
            "the URL of --endpoint is recorded with the captions, so it must have no user name, "
            f"password, key, query or fragment. Give the key in {KEY_VARIABLE}",
        )
        require(
            not endpoint.url.endswith("/chat/completions"),
            f"{NOT_A_URL}: leave out /chat/completions",
        )
        if key and parts.scheme == "http" and not _is_local(host):
            log.warning("%s is sent to %s without encryption", KEY_VARIABLE, host)
        return endpoint

    def hidden(self, message: str) -> str:
        """Remove the key from a message, also where it is escaped as in a URL, JSON or Python."""
        if not self.key:
            return message
        pattern = "".join(
            rf"(?:\\*{re.escape(c)}|(?i:{quote(c, safe='')}))" if not c.isalnum() else c
            for c in self.key
        )
        if PLACEHOLDER.fullmatch(self.key):
            pattern = rf"(?<!\w){pattern}(?!\w)"
        return re.sub(pattern, HIDDEN, message)

    def cleaned(self, text: str) -> str:
        """As `hidden`, for text that is kept, which a placeholder must not change."""
        return text if PLACEHOLDER.fullmatch(self.key) else self.hidden(text)
