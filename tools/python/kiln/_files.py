"""How the package names and writes files."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

StrPath = str | os.PathLike[str]


def encode(path: StrPath) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("a path cannot hold a null character")
    return encoded


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Gives a path to write, which then takes the place of `path`. A model that is loaded from there stays whole."""
    destination = Path(path).resolve()
    draft = destination.with_name(f".kiln-{secrets.token_hex(8)}")
    try:
        yield draft
        draft.replace(destination)
    except OSError as error:
        if error.filename == str(draft):
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


def copy_open_file(descriptor: int, path: StrPath) -> None:
    """Works even if the file has been deleted or replaced since it was opened."""
    with replacing(path) as draft:
        shutil.copyfile(f"/proc/self/fd/{descriptor}", draft)
