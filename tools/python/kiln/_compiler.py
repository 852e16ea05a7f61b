"""Runs the package's `kiln` program, which holds ONNX and LLVM.

In a process of its own, it cannot clash with other copies of those, Ctrl-C ends it at once, and its memory goes back to
the system.
"""

import contextlib
import functools
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from kiln.errors import CompileError, KilnError, UnsupportedError

PROGRAM = Path(__file__).parent / "bin/kiln"

_LIMIT = "note: this is a limit of Kiln; the model may well be valid"
_PROGRESS = "progress: "


def environment() -> dict[str, str]:
    # Under `bazel run` the program would go to the shell's directory, which may not be this process's.
    return {name: value for name, value in os.environ.items() if name != "BUILD_WORKING_DIRECTORY"}


def code_options(target: str | Mapping[str, Any] | None, strict_math: bool, mixed_precision: str | None) -> list[str]:
    named = [] if target is None else [f"--target={target if isinstance(target, str) else json.dumps(dict(target))}"]
    precision = [] if mixed_precision is None else [f"--mixed-precision={mixed_precision}"]
    return [*named, *(["--strict-math"] if strict_math else []), *precision]


def run(
    arguments: list[str], on_stage: Callable[[str], None] | None = None, alias: tuple[str, str] | None = None
) -> bytes:
    """Gives its stdout and passes on its stderr, in which the second of `alias` replaces a temporary file's name."""
    lines = []
    with tempfile.TemporaryFile() as results, _started(arguments, results) as process:
        for line in process.stderr or ():
            if on_stage is not None and line.startswith(_PROGRESS):
                on_stage(line.removeprefix(_PROGRESS).strip())
            else:
                lines.append(line)
        status = process.wait()
        results.seek(0)
        printed = results.read()
    output = "".join(lines).replace(*alias) if alias else "".join(lines)
    if status != 0:
        raise error_of(status, output)
    if output:
        sys.stderr.write(output)
    return printed


@contextlib.contextmanager
def _started(arguments: list[str], stdout: IO[bytes]) -> Iterator[subprocess.Popen[str]]:
    """However the block ends, the process is gone after it."""
    with contextlib.ExitStack() as stack:
        # Within Popen, Ctrl-C would lose a process that has already started.
        with _interrupts_deferred():
            process = subprocess.Popen(
                [PROGRAM, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="backslashreplace",
                env=environment(),
            )
            stack.enter_context(process)
            stack.callback(process.wait)
            stack.callback(process.kill)
        yield process


@contextlib.contextmanager
def _interrupts_deferred() -> Iterator[None]:
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    frames = []
    signal.signal(signal.SIGINT, lambda _, frame: frames.append(frame))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if frames:
            handler(signal.SIGINT, frames[0])


def error_of(status: int, output: str) -> BaseException:
    if status == -signal.SIGINT:
        return KeyboardInterrupt()
    if status == -signal.SIGKILL:
        return MemoryError("the compiler was killed, most likely for lack of memory")
    if status not in (1, 2):
        return KilnError(f"the compiler crashed with status {status}, which is a bug in Kiln\n{output[-4000:]}")
    message = ("\n" + output).partition("\nerror: ")[2].strip().removesuffix("Run with --help for usage.").strip()
    if message.endswith(_LIMIT):
        return UnsupportedError(message.removesuffix(_LIMIT).strip())
    if message == "out of memory":
        return MemoryError("the compiler ran out of memory")
    return OSError(message) if message.startswith("cannot write") else CompileError(message or output)


def identity() -> str:
    """What decides the program's results, apart from its arguments: its build, and the machine that it sees."""
    return _identity(frozenset(os.sched_getaffinity(0)))


@functools.cache
def _identity(cores: frozenset[int]) -> str:
    return build() + subprocess.check_output([PROGRAM, "--version"], text=True)


def build() -> str:
    return PROGRAM.with_suffix(".sha256").read_text()


def machine() -> str:
    """This machine's target, with its cores and caches."""
    return identity().rpartition("this machine: ")[2].strip()
