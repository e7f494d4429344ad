"""The one error that the product raises for input it cannot use."""

from collections.abc import Sequence

_SHOWN = 20


class BpcaError(ValueError):
    """Bad input. The message names the cause and is fit to show to a user as plain text."""


def listed(names: Sequence[str], most: int) -> str:
    """The first few names, and how many more there are."""
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more} more" if more > 0 else "")


def refuse(problems: Sequence[str], advice: str) -> None:
    """Name a data set's problems, if there are any, all in one error."""
    if problems:
        more = [f"… and {len(problems) - _SHOWN} more."] if len(problems) > _SHOWN else []
        count = "1 problem" if len(problems) == 1 else f"{len(problems)} problems"
        raise BpcaError("\n".join([f"The data has {count}:", *problems[:_SHOWN], *more, advice]))
