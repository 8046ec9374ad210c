"""Ask the server about one picture through the `openai` package, which retries what may pass."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import openai
from pydantic import BaseModel, Field, ValidationError

from captioning.base.errors import CaptioningError, at_least, require
from captioning.exported.printing import printable
from captioning.exported.served.answer import Answer
from captioning.exported.served.endpoint import KEY_VARIABLE, Endpoint
from captioning.exported.served.request import ChatRequest

QUOTED = 300  # characters of a server's message
FILTERED = ("content_filter", "content_policy_violation")  # the error codes of a blocked picture
BROKEN_OFF = ("error", "abort", "tool_calls")  # finish reasons that leave no answer


class RequestFailed(CaptioningError):
    """One picture got no answer. Other pictures, or a later run, may get one."""


class ServerUnusable(CaptioningError):
    """No picture will get an answer until the user changes something."""


@dataclass(frozen=True)
class Limits:
    """How requests are sent. None of this changes an answer."""

    concurrency: int = 4
    retries: int = 5
    timeout: float = 120

    def __post_init__(self) -> None:
        at_least(1, self, "concurrency")
        at_least(0, self, "retries")
        require(0 < self.timeout < 1e6, f"timeout must be above 0 and finite, not {self.timeout}")


# The package does not validate replies, and its own types demand fields that some servers leave out.
class _Part(BaseModel):
    type: str
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    model: str | None = None


@contextmanager
def hiding_key_in_logs(endpoint: Endpoint) -> Iterator[None]:
    """The libraries' debug logs quote a reply's headers and errors, in which a server may echo the key."""
    make_record = logging.getLogRecordFactory()

    def without_key(*args: object, **kwargs: object) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        if record.name.partition(".")[0] != "captioning":
            record.msg = endpoint.hidden(logging.Formatter().format(record))
            record.args = record.exc_info = record.exc_text = None
        return record

    logging.setLogRecordFactory(without_key)
    try:
        yield
    finally:
        logging.setLogRecordFactory(make_record)


class ChatClient:
    def __init__(self, endpoint: Endpoint, request: ChatRequest, limits: Limits) -> None:
        self.endpoint, self.request, self.limits = endpoint, request, limits
        self._client = openai.AsyncOpenAI(
            base_url=endpoint.url,
            api_key=endpoint.key or "unused",  # the package demands one
            max_retries=limits.retries,
            timeout=limits.timeout,
        )

    async def aclose(self) -> None:
        await self._client.close()

    def _quoted(self, text: object) -> str:
        """Hide the key before shortening, which could leave a part of it."""
        return printable(" ".join(self.endpoint.hidden(str(text)).split())[:QUOTED])

    def _answer(self, body: str) -> Answer:
        try:
            reply = _Completion.model_validate_json(body)
        except ValidationError:
            raise RequestFailed(f"the reply is no chat completion: {self._quoted(body)}") from None
        message, reason = reply.choices[0].message, reply.choices[0].finish_reason
        if reason in BROKEN_OFF:
            raise RequestFailed(f"the server gave no answer, with the finish reason {reason}")
        text = message.content
        if isinstance(text, list):
            text = "".join(part.text for part in text if part.type == "text")
        fields = (text, message.refusal, reason, reply.model)
        return Answer(*(self.endpoint.cleaned(each or "").strip() for each in fields))

    def _status_error(self, error: openai.APIStatusError) -> CaptioningError:
        status = f"status {error.status_code}"
        if isinstance(error, openai.AuthenticationError):  # whose text often has a part of the key
            fault = "was not accepted" if self.endpoint.key else "is not set"
            return ServerUnusable(
                f"{self.endpoint.url} answered with {status}: {KEY_VARIABLE} {fault}"
            )
        said = f"{status}: {self._quoted(error.response.text)}"
        if error.status_code in (404, 405):
            advice = "Check --model, and --endpoint, which usually ends in /v1"
            return ServerUnusable(f"{self.endpoint.url} answered with {said}. {advice}")
        return RequestFailed(f"the server answered with {said}")

    async def ask(self, picture: Path) -> Answer:
        messages = await asyncio.to_thread(self.request.messages, picture)
        try:
            reply = await self._client.chat.completions.with_raw_response.create(
                model=self.request.model,
                messages=messages,
                extra_body=self.request.settings,
                extra_headers={} if self.endpoint.key else {"Authorization": openai.omit},
            )
        except openai.APITimeoutError:
            raise RequestFailed(f"no answer within --timeout {self.limits.timeout:g}") from None
        except openai.APIConnectionError as error:
            cause = self._quoted(error.__cause__ or error)
            raise ServerUnusable(f"cannot reach {self.endpoint.url}: {cause}") from None
        except openai.APIStatusError as error:
            if error.code in FILTERED:
                return Answer(refusal=error.code)
            raise self._status_error(error) from None
        return self._answer(reply.http_response.text)
