"""Files of tuning records, as lines. Runs of `kiln tune` may be appending to them."""

import fcntl
import json
import os
from collections.abc import Sequence
from pathlib import Path

from kiln.errors import CompileError

_START = b'{"kiln_tuning":'


def is_trial(line: bytes) -> bool:
    try:
        return bool(json.loads(line)["verdict"] != "chosen")
    except ValueError:  # It was cut off.
        return False


def read_from(path: Path, offset: int) -> tuple[list[bytes], int]:
    """The whole lines after `offset`, and where to go on."""
    with path.open("rb") as file:
        file.seek(offset)
        text = file.read()
    whole = text[: text.rfind(b"\n") + 1]
    return [line for line in whole.split(b"\n") if line], offset + len(whole)


def read(path: Path) -> list[bytes]:
    text = path.read_bytes().strip() if path.exists() else b""
    if _START not in text and not _START.startswith(text):
        raise CompileError(f"{path} holds no tuning records of Kiln's")
    return [line for line in text.split(b"\n") if line]


def append(path: Path, lines: Sequence[bytes]) -> None:
    with path.open("a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        size = file.seek(0, os.SEEK_END)
        is_cut_off = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
        file.write(b"\n" * is_cut_off + b"".join(line + b"\n" for line in lines))
