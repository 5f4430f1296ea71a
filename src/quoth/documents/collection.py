"""A set of documents, parsed once and then asked many questions."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from statistics import mode
from typing import Any, cast
from weakref import WeakKeyDictionary

from quoth.documents.document import MAX_FILE_BYTES, Document
from quoth.documents.formats import SUFFIXES, parse
from quoth.errors import InputError, name_some, warn
from quoth.files import StrPath, check_file, check_size
from quoth.progress import progress
from quoth.text.language import ENGLISH, detect_language

_OTHER_DOCUMENTS = {".doc", ".odt", ".rtf", ".epub", ".pptx", ".ppt", ".xlsx", ".xls", ".pages"}


class Documents:
    """Documents to be read together: the best answer in any of them wins."""

    def __init__(self, documents: Iterable[Document | str], skipped: Iterable[str] = ()) -> None:
        items = [documents] if isinstance(documents, str) else documents
        self._documents = [item if isinstance(item, Document) else Document(item) for item in items]
        self.skipped = list(skipped)
        """Why each file that `load` could not read was left out."""
        self._derived: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
        self._deriving = threading.Lock()

    @classmethod
    def load(cls, *sources: StrPath) -> Documents:
        """Read files, folders and "-" (standard input).

        A named file must be readable. In a folder, one that is not is skipped with a warning.
        """
        documents: list[Document] = []
        skipped: list[str] = []
        for source in sources:
            path = Path(source)
            if source == "-":
                content = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
                check_size(len(content), MAX_FILE_BYTES, "Standard input")
                documents.append(parse(content, "standard input"))
            elif not path.is_dir():
                documents.append(_load_file(path))
            else:
                for file in progress(list(_walk(path, skipped)), "Loading", unit="files"):
                    try:
                        documents.append(_load_file(file))
                    except InputError as error:
                        skipped.append(str(error))
        if not documents:
            raise InputError(
                f"No readable document in {', '.join(map(str, sources))}. "
                + (name_some(skipped) or f"Quoth looks for {' '.join(SUFFIXES)}")
            )
        for reason in skipped:
            warn(f"Skipped: {reason}")
        return cls(documents, skipped)

    def __len__(self) -> int:
        return len(self._documents)

    def __getitem__(self, index: int) -> Document:
        return self._documents[index]

    def __iter__(self) -> Iterator[Document]:
        return iter(self._documents)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._documents, self.skipped)

    @cached_property
    def languages(self) -> list[str]:
        return [detect_language(document.text) for document in self]

    @cached_property
    def main_language(self) -> str:
        return mode(self.languages or [ENGLISH])

    def derived[Owner, Derived](
        self, owner: Owner, build: Callable[[Owner, Documents], Derived]
    ) -> Derived:
        """Such as an index for a tokenizer: built once, and kept while both of them live."""
        with self._deriving:
            if owner not in self._derived:
                self._derived[owner] = build(owner, self)
            return cast(Derived, self._derived[owner])


def _load_file(path: Path) -> Document:
    try:
        check_file(path, MAX_FILE_BYTES)
        return parse(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error


def _walk(folder: Path, skipped: list[str]) -> Iterator[Path]:
    """The documents under a folder, in a stable order, each folder once however it is linked."""

    def report(error: OSError) -> None:
        skipped.append(f"{error.filename} cannot be read: {error.strerror}")

    visited: set[str] = set()
    for parent, folders, names in os.walk(folder, onerror=report, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            path = Path(parent, name)
            if name.startswith((".", "~$")):  # hidden files, and Word's lock files
                continue
            if path.suffix.lower() in SUFFIXES:
                yield path
            elif path.suffix.lower() in _OTHER_DOCUMENTS:
                skipped.append(f"{path} is in a format that Quoth does not read. Save it as PDF")
