"""Artifacts on disk, by a hash of all that went into them. The cache is an optimisation: its failures are ignored."""

import contextlib
import os
import shutil
from pathlib import Path

from kiln import _files

_DEFAULT_LIMIT_MB = 10_000


def _limit_bytes() -> int:
    text = os.environ.get("KILN_MODEL_CACHE_MB") or str(_DEFAULT_LIMIT_MB)
    if not text.isdecimal():
        raise ValueError(f"KILN_MODEL_CACHE_MB must be a whole number, not {text!r}")
    return int(text) * 1_000_000


def _folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "kiln")
    return Path(os.environ.get("KILN_CACHE") or default, "models")


def is_enabled() -> bool:
    return _limit_bytes() > 0


def find(key: str) -> Path | None:
    path = _folder() / f"{key}.so"
    try:
        # Artifacts are code, so another user's are not taken.
        if path.stat().st_uid != os.geteuid():
            return None
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return path


def store(key: str, artifact: Path) -> None:
    with contextlib.suppress(OSError):
        room = _limit_bytes() - artifact.stat().st_size
        if room < 0:
            return
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        _trim(room)
        with _files.replacing(_folder() / f"{key}.so") as draft:
            try:
                os.link(artifact, draft)
            except OSError:
                shutil.copyfile(artifact, draft)


def _trim(room: int) -> None:
    """Keeps those that were used last."""
    files = []
    for path in _folder().glob("?" * 64 + ".so"):
        with contextlib.suppress(FileNotFoundError):
            files.append((path.stat(), path))
    for status, path in sorted(files, key=lambda file: file[0].st_mtime_ns, reverse=True):
        room -= status.st_size
        if room < 0:
            path.unlink(missing_ok=True)
