"""Folders of derived files: made once, checked on every use, and never trusted when damaged."""

import atexit
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from quoth.errors import warn
from quoth.files import atomic, digest
from quoth.settings import cache_folder

_CHECKSUM = "checksum"


def cached(kind: str, key: str, build: Callable[[Path], None]) -> Path:
    """The folder for `key`, which `build` fills if need be. Other processes wait and share it."""
    folder = cache_folder(kind) / key
    if _is_intact(folder):
        return folder
    from filelock import FileLock

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not _is_intact(folder):  # another process may have got there first
                for leftover in [folder, *folder.parent.glob(f".{key}.*")]:
                    shutil.rmtree(leftover, ignore_errors=True)
                with atomic(folder) as draft:
                    draft.mkdir()
                    build(draft)
                    (draft / _CHECKSUM).write_text(_checksum(draft))
    except OSError as error:
        warn(
            f"Cannot write to the cache {folder.parent} ({error.strerror}), so each start repeats "
            "this work. Set QUOTH_CACHE, or for a read-only image run `quoth prepare` beforehand"
        )
        folder = Path(tempfile.mkdtemp(prefix="quoth-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        build(folder)
    return folder


def _checksum(folder: Path) -> str:
    return digest(*sorted(path for path in folder.iterdir() if path.name != _CHECKSUM))


def _is_intact(folder: Path) -> bool:
    try:
        return (folder / _CHECKSUM).read_bytes() == _checksum(folder).encode()
    except OSError:
        return False
