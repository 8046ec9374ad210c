"""Errors that a user can fix, and helpers for checking input."""

import shlex
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches


class CaptioningError(ValueError):
    """Bad input, a bad setting or a missing dependency. Commands print it without a traceback."""


class NeedsOptions(CaptioningError):
    """An error that more command-line options would fix. Its message ends with those options."""

    def __init__(
        self, fault: str, flags: Sequence[str] = (), advice: str = "", wrong: str = ""
    ) -> None:
        """`flags` are the options to add, with their values.

        If an option that was given has the value `wrong`, the flags replace that option.
        """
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
    """Require the named fields of `settings` to be at least `minimum`."""
    for name in names:
        value = getattr(settings, name)
        require(value >= minimum, f"{name} must be at least {minimum}, not {value}")


def fraction(settings: object, *names: str) -> None:
    """Require the named fields of `settings` to lie between 0 and 1."""
    for name in names:
        value = getattr(settings, name)
        require(0 <= value <= 1, f"{name} must lie between 0 and 1, not {value}")


def suggestion(name: str, known: Collection[str]) -> str:
    """Return an ending for an error about the unknown `name`: the closest match, or all choices."""
    if not known:
        return "; there are none"
    close = get_close_matches(name, list(known), 1)
    return f"; did you mean {close[0]}?" if close else f"; the choices are {', '.join(known)}"


def some(names: Iterable[object], limit: int = 5) -> str:
    """Join names into a list that is short enough for a message: 'a, b, c and 12 more'."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest
