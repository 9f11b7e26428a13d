"""Files that survive a crash."""

import fcntl
import mmap
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from server.storage.errors import StorageError, UnreadableError

Contents: TypeAlias = bytes | mmap.mmap


def draft_of(path: Path) -> Path:
    """Return a place to write a file before it takes its name. No two writers get the same, even across a crash."""
    return path.with_name(f"temp-{secrets.token_hex(4)}-{path.name}")


def remove_drafts(folder: Path, pattern: str) -> None:
    for draft in folder.glob(f"temp-????????-{pattern}"):
        if draft.is_dir():
            shutil.rmtree(draft)
        else:
            draft.unlink(missing_ok=True)


def create(path: Path, chunks: Iterable[bytes]) -> None:
    """Write a file and fsync it. If that fails, nothing is left to fill the disk."""
    try:
        with path.open("wb") as output:
            output.writelines(chunks)
            output.flush()
            os.fsync(output.fileno())
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def publish(draft: Path, path: Path) -> None:
    draft.replace(path)
    sync(path.parent)


def move(source: Path, target: Path) -> None:
    """Give a folder a name that is free, durably or not at all."""
    source.rename(target)
    try:
        sync(target.parent)
    except OSError:
        target.rename(source)
        raise


def replace(path: Path, chunks: Iterable[bytes], publish: Callable[[Path, Path], None] = publish) -> None:
    """Write a file so that, whenever the power fails, the old one or the new one is there whole."""
    draft = draft_of(path)
    create(draft, chunks)
    try:
        publish(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def read(path: Path) -> Iterator[Contents]:
    """Map a file into memory. Whatever goes wrong with it becomes a StorageError that names it."""
    try:
        with path.open("rb") as file:
            yield mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if path.stat().st_size else b""
    except OSError as error:
        raise StorageError(f"cannot read {path}: {error.strerror}") from None
    except UnreadableError as error:
        raise StorageError(f"cannot load {path}: {error}") from None


def lock(folder: Path) -> int:
    """Keep other servers out of a folder for as long as the returned descriptor is open."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        os.close(descriptor)
        raise OSError(error.errno, "another server is using this folder") from None
    return descriptor
