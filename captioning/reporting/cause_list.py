"""The list of verdicts on why each pair is said or not, for `score` and for reports."""

from collections.abc import Iterable

from captioning.reporting.markdown import escape


def cause_list(verdicts: Iterable[tuple[str, str]]) -> str:
    """List the verdicts, given with their pairs' names. Pairs with equal verdicts share an item."""
    pairs: dict[str, list[str]] = {}
    for pair, verdict in verdicts:
        pairs.setdefault(verdict, []).append(escape(pair))
    return "\n".join(f"- **{', '.join(names)}.** {escape(text)}" for text, names in pairs.items())
