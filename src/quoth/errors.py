"""What Quoth raises and warns. Each message names a cause and a remedy."""

import warnings
from importlib.util import find_spec


class QuothError(Exception):
    """The base of every error that a user can put right."""


class InputError(QuothError, ValueError):
    """A question, document, data set or option cannot be used."""


class ModelError(QuothError):
    """A model cannot be found, loaded or run."""


class MissingExtraError(QuothError):
    """A job needs packages that are not installed."""


class QuothWarning(UserWarning):
    """Work went on, but not quite as asked."""


def warn(message: str) -> None:
    warnings.warn(message, QuothWarning, stacklevel=3)


def name_some(names: list[str], most: int = 5) -> str:
    """List the first few names for a message, and count the rest."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        install = f"pip install 'quoth[{extra}]'"
        raise MissingExtraError(f"{purpose} needs the '{extra}' extra: {install}")
