"""Sequences of tokens, whose keys and values lie in pages."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiln import _native

Logits = NDArray[np.float32]


class Cache:
    """A model's pages, and the steps that fill them. Calls take turns, and one that fails changes no sequence."""

    def __init__(self, llm: _native.Llm) -> None:
        self._llm = llm
        self._lock = threading.RLock()  # A finaliser may run while it is held.
        self._vocabulary, self._context, self.page_tokens, self.pages, *_, self._chunk_tokens = llm.describe()

    @property
    def free_pages(self) -> int:
        with self._lock:
            return self._llm.describe()[4]

    def add(self) -> Sequence:
        """A new sequence, which is empty."""
        return Sequence(self, 0)

    def decode(self, sequences: Iterable[Sequence], tokens: ArrayLike) -> Logits:
        """Appends one token to each sequence, and gives a row of logits for each."""
        batch, ids = list(sequences), self._as_tokens(tokens)
        if len(batch) != len(ids):
            raise ValueError(f"{len(batch)} sequences cannot take {len(ids)} tokens")
        if any(sequence._cache is not self for sequence in batch):
            raise ValueError("a sequence belongs to another model")
        logits = np.empty((len(ids), self._vocabulary), np.float32)
        with self._all_or_nothing(batch):
            self._llm.decode([sequence._id for sequence in batch], ids, logits)
        return logits

    def _prefill(self, sequence: Sequence, ids: NDArray[np.int32], logits: Logits) -> None:
        """One chunk at a time, so that Ctrl-C is heard. What may not fit goes whole, to be refused at once."""
        with self._all_or_nothing([sequence]):
            room = min(self._context - len(sequence), (self.free_pages - 1) * self.page_tokens)
            step = self._chunk_tokens if len(ids) <= room else max(len(ids), 1)
            unwanted = len(ids) - len(logits)
            for start in range(0, len(ids), step):
                rows = logits[max(start - unwanted, 0) : max(start + step - unwanted, 0)]
                self._llm.prefill(sequence._id, ids[start : start + step], rows)

    @contextlib.contextmanager
    def _all_or_nothing(self, sequences: list[Sequence]) -> Iterator[None]:
        """Ctrl-C is raised after a native call has succeeded."""
        with self._lock:
            lengths = [len(sequence) for sequence in sequences]
            try:
                yield
            except BaseException:
                for sequence, length in zip(sequences, lengths, strict=True):
                    sequence.truncate(length)
                raise

    def _as_tokens(self, tokens: ArrayLike) -> NDArray[np.int32]:
        array = np.asarray(tokens)
        if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
            raise TypeError(
                f"the tokens of a sequence must be a list of integers, not {array.dtype}{list(array.shape)}"
            )
        if (strangers := array[(array < 0) | (array >= self._vocabulary)]).size:
            raise IndexError(f"the token {strangers[0]} is not in a vocabulary of {self._vocabulary}")
        return array.astype(np.int32)

    def _remove(self, sequence: int) -> None:
        with self._lock:
            self._llm.remove(sequence)


class Sequence:
    """Its pages are freed by `close`, at the end of a `with`, or once nothing refers to it. `len` counts its tokens."""

    def __init__(self, cache: Cache, parent: int) -> None:
        self._cache = cache
        with cache._lock:
            self._open_id = cache._llm.add(parent)
        self._finalizer = weakref.finalize(self, cache._remove, self._open_id)
        self._finalizer.atexit = False  # type: ignore[misc]

    def prefill(self, tokens: ArrayLike, rows: int = 1) -> Logits:
        """Appends tokens, and gives the logits that follow each of the last `rows`."""
        ids = self._cache._as_tokens(tokens)
        if not 0 <= rows <= len(ids):
            raise ValueError(f"{len(ids)} tokens cannot give {rows} rows of logits")
        logits = np.empty((rows, self._cache._vocabulary), np.float32)
        self._cache._prefill(self, ids, logits)
        return logits

    def fork(self) -> Sequence:
        """Another with the same tokens, whose pages the two share."""
        return Sequence(self._cache, self._id)

    def truncate(self, length: int) -> None:
        """Forgets all but the first `length` tokens."""
        with self._cache._lock:
            self._cache._llm.truncate(self._id, length)

    def close(self) -> None:
        self._finalizer()

    def __len__(self) -> int:
        with self._cache._lock:
            return self._cache._llm.length(self._id)

    def __bool__(self) -> bool:
        return True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError("a sequence cannot be copied or pickled; fork it")

    @property
    def _id(self) -> int:
        if not self._finalizer.alive:
            raise ValueError("the sequence is closed")
        return self._open_id
