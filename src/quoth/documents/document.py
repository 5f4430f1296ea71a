"""One document's text, and where it came from."""

from bisect import bisect_right
from dataclasses import dataclass

from quoth.errors import InputError
from quoth.files import MEGABYTE

MAX_FILE_BYTES = 200 * MEGABYTE
MAX_CHARACTERS = 50_000_000


@dataclass(frozen=True)
class Document:
    text: str
    """What an answer's offsets refer to."""
    source: str | None = None
    page_starts: tuple[int, ...] = ()
    """The offset at which each page begins, for formats that have pages."""

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise InputError(
                f"A context must be a string or Documents, not {type(self.text).__name__}. "
                "For files, use Documents.load(path)"
            )
        check_length(len(self.text), self.source or "The context")

    def page_at(self, offset: int) -> int | None:
        """The page that holds a character, counting from 1."""
        return bisect_right(self.page_starts, offset) or None


def check_length(characters: int, name: str) -> None:
    if characters > MAX_CHARACTERS:
        raise InputError(f"{name} is over the limit of {MAX_CHARACTERS:,} characters. Split it up")
