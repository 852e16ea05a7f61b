"""One node's part in tuning on a cluster: a folder with the job and the records, and a run of `kiln tune` in it."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from kiln import _compiler, _records, _sources
from kiln._job import Job, Limits

# A run that outlived its worker would disturb the next one's times. 1 is PR_SET_PDEATHSIG.
_DIE_WITH_PARENT = """
import ctypes, os, signal, sys
ctypes.CDLL(None).prctl(1, signal.SIGKILL)
if os.getppid() == int(sys.argv[1]):
    os.execv(sys.argv[2], sys.argv[2:])
"""


@dataclass(frozen=True)
class Parcel:
    """A job with its files, since the nodes may share no disk. Its paths are relative."""

    job: Job
    files: dict[Path, bytes]

    @classmethod
    def of(cls, job: Job) -> Self:
        files = {Path("model", name): path.read_bytes() for name, path in _sources.files_of(job.model).items()}
        inputs = job.inputs and Path(job.inputs.name)
        if job.inputs and inputs:
            files[inputs] = job.inputs.read_bytes()
        return cls(Job(Path("model", job.model.name), inputs, job.options), files)

    def unpack(self, folder: Path) -> Job:
        for name, contents in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(contents)
        return replace(self.job, model=folder / self.job.model, inputs=self.job.inputs and folder / self.job.inputs)


@dataclass(frozen=True)
class Answer:
    """A worker's new records and, once its run has ended, how that went."""

    lines: list[bytes]
    report: dict[str, Any] | None = None
    notes: str = ""
    error: BaseException | None = None


class Worker:
    def __init__(self, parcel: Parcel) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="kiln-")
        self._folder = Path(self._temporary.name)
        self._job = parcel.unpack(self._folder)
        self._records = self._folder / "records.jsonl"
        self._records.touch()
        self._offset = 0
        self._given: set[bytes] = set()
        self._process: subprocess.Popen[bytes] | None = None

    def describe(self) -> tuple[str, str]:
        """Its build of Kiln, and its machine if that is what measures."""
        return _compiler.build(), "" if self._job.measures_elsewhere() else _compiler.machine()

    def exchange(self, lines: list[bytes], start: Limits | None, wait_seconds: float) -> Answer:
        """Takes the others' records, and perhaps starts a run."""
        _records.append(self._records, [line for line in lines if line not in self._given])
        self._given.update(lines)
        if start is not None:
            self._start(self._job.arguments(self._records, start))
        try:
            status = self._process.wait(wait_seconds) if self._process else -signal.SIGTERM
        except subprocess.TimeoutExpired:
            return Answer(self._own_lines())
        log = (self._folder / "log").read_text(errors="backslashreplace").replace(f"{self._folder}/model/", "")
        if status != 0:
            return Answer(self._own_lines(), error=_compiler.error_of(status, log))
        return Answer(self._own_lines(), json.loads((self._folder / "report").read_bytes()), log)

    def stop(self) -> Answer:
        if self._process is not None:
            self._process.kill()
            self._process.wait()
        return Answer(self._own_lines())

    def close(self) -> None:
        self.stop()
        self._temporary.cleanup()

    def _own_lines(self) -> list[bytes]:
        written, self._offset = _records.read_from(self._records, self._offset)
        own = [line for line in written if line not in self._given]
        self._given.update(own)
        return own

    def _start(self, arguments: list[str]) -> None:
        launcher = [sys.executable, "-I", "-S", "-c", _DIE_WITH_PARENT, str(os.getpid())]
        with (self._folder / "report").open("w") as report, (self._folder / "log").open("w") as log:
            self._process = subprocess.Popen(
                [*launcher, _compiler.PROGRAM, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=report,
                stderr=log,
                env=_compiler.environment(),
            )
