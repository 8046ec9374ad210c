"""The one error type for faults that a user can mend."""

import shlex
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches


class CaptioningError(ValueError):
    """Bad input, a bad setting or a missing part. Commands print it without a traceback."""


class NeedsOptions(CaptioningError):
    """A fault that further options mend. Its message ends in them, ready to copy."""

    def __init__(
        self, fault: str, flags: Sequence[str] = (), advice: str = "", wrong: str = ""
    ) -> None:
        """`flags` are options with their values. They replace the one whose value is `wrong`."""
        self.fault, self.flags, self.advice, self.wrong = fault, list(flags), advice, wrong
        super().__init__(self.message(flags))

    def message(self, command: Sequence[str]) -> str:
        return (
            f"{self.fault}\n{self.advice}:\n  {shlex.join(command)}" if self.flags else self.fault
        )


def require(condition: object, message: str) -> None:
    if not condition:
        raise CaptioningError(message)


def at_least(minimum: float, settings: object, *names: str) -> None:
    """Check numeric fields of a settings object; the message names the field."""
    for name in names:
        value = getattr(settings, name)
        require(value >= minimum, f"{name} must be at least {minimum}, not {value}")


def fraction(settings: object, *names: str) -> None:
    for name in names:
        value = getattr(settings, name)
        require(0 <= value <= 1, f"{name} must lie between 0 and 1, not {value}")


def suggestion(name: str, known: Collection[str]) -> str:
    if not known:
        return "; there are none"
    close = get_close_matches(name, list(known), 1)
    return f"; did you mean {close[0]}?" if close else f"; the choices are {', '.join(known)}"


def some(names: Iterable[object], limit: int = 5) -> str:
    """A list short enough for a message: 'a, b, c and 12 more'."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest
