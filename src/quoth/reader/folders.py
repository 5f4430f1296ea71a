"""Making a reader folder out of others, and the record of what a reader was trained on."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from quoth.engines.hub import small_files, weight_files
from quoth.errors import InputError
from quoth.files import atomic, exclusive
from quoth.reader.manifest import Manifest

OUT_OF_FOLD = "out_of_fold.jsonl"
_TRAINED_ON = "quoth-trained-on.txt"


def check_vacant(output: Path) -> None:
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output} already holds something else. Name a new or empty folder")


@contextmanager
def new_folder(output: Path) -> Iterator[Path]:
    """Yield an empty folder that becomes `output` once it is whole."""
    with exclusive(output):
        check_vacant(output)
        with atomic(output.resolve()) as draft:
            draft.mkdir()
            yield draft


def copy_reader(source: Path, destination: Path, *, with_weights: bool = True) -> None:
    destination.mkdir(exist_ok=True)
    for name in small_files(os.listdir(source)) + ["README.md"] * (source / "README.md").exists():
        shutil.copyfile(source / name, destination / name)
    for path in weight_files(source) if with_weights else ():
        shutil.copyfile(path, destination / path.name)
    for member in Manifest.load(source).members:
        copy_reader(source / member, destination / member)


def member_name(index: int) -> str:
    return f"member-{index + 1}"


def fold_readers(folder: Path) -> list[Path]:
    """The readers in the output of `train --folds`, in order; none for any other folder."""
    found = folder.glob("fold-*") if (folder / OUT_OF_FOLD).exists() else ()
    return sorted(filter(Path.is_dir, found), key=lambda path: (len(path.name), path.name))


def trained_on(folder: Path) -> set[str]:
    """The keys of the contexts that Quoth trained a reader, or any of its members, on."""
    own = (folder / _TRAINED_ON).read_text().split() if (folder / _TRAINED_ON).exists() else []
    return set(own).union(*(trained_on(folder / name) for name in Manifest.load(folder).members))


def record_training(folder: Path, keys: Iterable[str]) -> None:
    (folder / _TRAINED_ON).write_text("".join(f"{key}\n" for key in sorted(set(keys))))
