"""The one loader: any format in, repaired examples out, and an account of the rest."""

import os
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from quoth.data.columns import Columns
from quoth.data.example import BLANK, Example, Rejection
from quoth.data.formats import parse_record
from quoth.data.formats.rows import RowParser
from quoth.data.records import Records
from quoth.data.repair import repair
from quoth.data.tables import NoHeaderError
from quoth.documents import Documents
from quoth.documents.formats import SUFFIXES
from quoth.errors import InputError, name_some, warn
from quoth.files import StrPath
from quoth.text.language import language_code

_SAMPLE_SEED = 0


class Dataset:
    """A data set that is read as it is walked, as often as needed.

    Args:
        source: A file, "hf:NAME[:CONFIG][@SPLIT]" for a Hub data set, or examples.
        columns: Unusual column names, as "question=Q,context=Paragraph,answer=A,start=S".
        language: The language of every example.
        limit: Take a seeded sample of this many questions.
    """

    def __init__(
        self,
        source: StrPath | Iterable[Example],
        *,
        columns: str | Mapping[str, str] | None = None,
        language: str | None = None,
        limit: int | None = None,
    ) -> None:
        if limit is not None and limit < 1:
            raise InputError(f"The limit must be at least 1, not {limit}")
        is_file = isinstance(source, str | os.PathLike)
        self.name: str = os.fspath(source) if is_file else "examples"  # type: ignore[arg-type]
        self.repairs: Counter[str] = Counter()
        """After a walk: the answers whose offsets were repaired, by kind of fault."""
        self.rejections: list[Rejection] = []
        """After a walk: the rows that were left out."""
        self._given: list[Example] | None = None if is_file else list(source)  # type: ignore[arg-type]
        self._columns = Columns(columns)
        self._records = Records(self.name, self._columns.missing_from)
        self._language = language_code(language) if language else None
        self._limit = limit
        self._files: dict[Path, str] = {}

    @property
    def files(self) -> list[str]:
        """What must not be written over."""
        return [] if self._given is not None else [self.name]

    def context_files(self) -> list[Path]:
        """The files that a table names in place of its contexts."""
        rows = self._parse()
        while next(rows, None) and self._records.table:
            pass
        return list(self._files)

    def __iter__(self) -> Iterator[Example]:
        if self._limit is None:
            return self._walk()
        sample = self._sample
        return (example for index, example in enumerate(self._walk()) if index in sample)

    def read(self) -> list[Example]:
        """All the examples, with a warning about what was repaired or left out."""
        examples = list(self)
        self.report(strict=not examples)
        return examples

    def report(self, *, strict: bool = False) -> None:
        """Tell the user what the last walk found. If `strict`, a malformed row is an error."""
        for rejection in self.rejections:
            if strict and rejection.is_malformed:
                raise InputError(f"{rejection.place}: {rejection.reason}. Fill it in or delete it")
        if wrong := self.repairs.total() - self.repairs["missing"]:  # spreadsheets give none
            warn(f"{self.name}: repaired the offsets of {wrong:,} answers")
        if self.rejections:
            rows = [f"{r.example.id} ({r.reason})" for r in self.rejections]
            warn(f"{self.name}: left out {len(rows):,} questions: {name_some(rows, 3)}")

    @cached_property
    def _sample(self) -> set[int]:
        count = sum(1 for _ in self._walk())
        return set(random.Random(_SAMPLE_SEED).sample(range(count), min(count, self._limit or 0)))

    @cached_property
    def _blank_answers(self) -> tuple[()] | None:
        """What a blank means here: unanswerable if anything at all is labelled."""
        examples = (item for _, item in self._parse() if isinstance(item, Example))
        return () if any(e.is_labelled and e.answers is not BLANK for e in examples) else None

    def _walk(self) -> Iterator[Example]:
        repairs: Counter[str] = Counter()
        rejections: list[Rejection] = []
        number = 0
        for number, (place, item) in enumerate(self._parse(), start=1):
            example = item if isinstance(item, Example) else item.example
            if not example.id:
                example = example._replace(id=str(number))
            if example.answers is BLANK:
                example = example._replace(answers=self._blank_answers)
            if isinstance(item, Rejection):
                rejections.append(Rejection(example, item.reason, place))
            elif fault := self._find_fault(example):
                rejections.append(Rejection(example, fault, f"{place}, id {example.id}", True))
            else:
                yield repair(example, repairs)
        if not number:
            raise InputError(f"{self.name} holds no questions")
        self.repairs, self.rejections = repairs, rejections

    def _find_fault(self, example: Example) -> str | None:
        if not example.question.strip():
            return "the question is empty"
        if self._records.table and not example.context.strip():
            return "the context is empty"
        return None

    def _parse(self) -> Iterator[tuple[str, Example | Rejection]]:
        if self._given is not None:
            yield from ((self.name, self._with_language(example)) for example in self._given)
            return
        rows = RowParser(self._columns, self._resolve_context)
        place = None
        try:
            for position, record in self._records:
                place = f"{self.name}, {position}"
                for item in parse_record(record, rows):
                    yield place, self._with_language(item) if isinstance(item, Example) else item
                place = None
        except NoHeaderError as error:
            raise self._columns.complain(error.nearest, place or self.name) from None
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            if place is None:
                raise
            reason = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(f"{place}: {reason}") from error

    def _with_language(self, example: Example) -> Example:
        if not (language := self._language or example.language):
            return example
        return example._replace(language=language_code(language))

    def _resolve_context(self, cell: str) -> str:
        """In a table, a context may be the name of a file beside it."""
        name = cell.strip() if len(cell) < 260 else ""
        if not self._records.table or not name.lower().endswith(SUFFIXES) or "\n" in name:
            return cell
        folder = Path(self.name).parent
        if (path := folder / name.replace("\\", "/")) not in self._files:
            if " " in name and not path.exists():  # a sentence that ends in a file's name
                return cell
            # Someone else's table must not pull this machine's private files into a corpus.
            if not path.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"{name} is outside the table's folder. Move it inside")
            self._files[path] = Documents.load(path)[0].text
        return self._files[path]


Data = StrPath | Dataset | Iterable[Example]


def as_dataset(data: Data) -> Dataset:
    return data if isinstance(data, Dataset) else Dataset(data)


def load(
    source: StrPath,
    *,
    columns: str | Mapping[str, str] | None = None,
    language: str | None = None,
    limit: int | None = None,
) -> list[Example]:
    """Read a whole data set, in any format. The options are `Dataset`'s."""
    return Dataset(source, columns=columns, language=language, limit=limit).read()
