"""Folders of derived files: made once, checked on every use, and never trusted when damaged."""

import atexit
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from quoth.errors import warn
from quoth.files import atomic, digest
from quoth.settings import cache_folder, load_settings

_CHECKSUM = "checksum"
_KEY = "[0-9a-f]" * 32  # so that a cache set to a folder of the user's loses nothing of theirs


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
                _make_room(folder)
    except OSError as error:
        warn(
            f"Cannot write to the cache {folder.parent} ({error.strerror}), so each start repeats "
            "this work. Set QUOTH_CACHE, or for a read-only image run `quoth prepare` beforehand"
        )
        folder = Path(tempfile.mkdtemp(prefix="quoth-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        build(folder)
    return folder


def _make_room(newest: Path) -> None:
    """Remove the least recently used folders over the limit. Open files outlive their names."""
    entries = []
    for checksum in newest.parents[1].glob(f"*/{_KEY}/{_CHECKSUM}"):
        with suppress(OSError):  # another process is removing it
            size = sum(path.stat().st_size for path in checksum.parent.iterdir())
            entries.append((checksum.stat().st_atime_ns, checksum.parent, size))
    excess = sum(size for *_, size in entries) - load_settings().cache_gigabytes * 1e9
    for _, folder, size in sorted(entries):
        if excess > 0 and folder != newest:
            shutil.rmtree(folder, ignore_errors=True)
            excess -= size


def _checksum(folder: Path) -> str:
    return digest(*sorted(path for path in folder.iterdir() if path.name != _CHECKSUM))


def _is_intact(folder: Path) -> bool:
    try:
        return (folder / _CHECKSUM).read_bytes() == _checksum(folder).encode()
    except OSError:
        return False
