"""One line on stderr that shows what a long compile is doing."""

import itertools
import sys
import threading
import time

_DELAY_SECONDS = 1.0
_FRAME_SECONDS = 0.1


class Progress:
    """With `shown` None, it shows on a terminal or in a notebook once the work has taken a second."""

    def __init__(self, title: str, shown: bool | None) -> None:
        self._title = title
        self._stage = "preparing"
        self._delay = 0.0 if shown else _DELAY_SECONDS
        is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._is_shown = is_watched if shown is None else shown
        self._done = threading.Event()
        self._painter = threading.Thread(target=self._paint, daemon=True)

    def __enter__(self) -> "Progress":
        if self._is_shown:
            self._painter.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._done.set()
        if self._is_shown:
            self._painter.join()

    def advance(self, stage: str) -> None:
        self._stage = stage

    def _paint(self) -> None:
        start = time.monotonic()
        if self._delay and self._done.wait(self._delay):
            return
        width = 0
        for mark in itertools.cycle("|/-\\"):
            line = f"{mark} {self._title}: {self._stage} ({time.monotonic() - start:.0f} s)"
            width = max(width, len(line))
            print(f"\r{line:{width}}", end="", file=sys.stderr, flush=True)
            if self._done.wait(_FRAME_SECONDS):
                break
        print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)
