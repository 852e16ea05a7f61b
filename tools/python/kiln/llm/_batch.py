"""Generates for many prompts at once. Each joins as soon as the cache has room for it, and leaves when it ends."""

import collections
import dataclasses
from collections.abc import Container, Generator

from kiln.llm._cache import Cache, Logits, Sequence
from kiln.llm._sampling import Sampling

_MOST_SEQUENCES = 64


@dataclasses.dataclass
class Request:
    index: int
    prompt: list[int]
    sampling: Sampling
    tokens_left: int


@dataclasses.dataclass
class _Running:
    request: Request
    sequence: Sequence
    logits: Logits


def _has_room(cache: Cache, running: list[_Running], request: Request) -> bool:
    """Whether all could run to their ends. A lone request is tried anyway, since it may end early."""

    def pages(tokens: int) -> int:
        return -(-tokens // cache.page_tokens)

    promised = sum(pages(len(it.sequence) + it.request.tokens_left) - pages(len(it.sequence)) for it in running)
    fits = promised + pages(len(request.prompt) + request.tokens_left) <= cache.free_pages
    return not running or (fits and len(running) < _MOST_SEQUENCES)


def generate(cache: Cache, requests: list[Request], ends: Container[int]) -> Generator[tuple[int, int], None, None]:
    waiting = collections.deque(request for request in requests if request.tokens_left > 0)
    running: list[_Running] = []
    try:
        while waiting or running:
            while waiting and _has_room(cache, running, waiting[0]):
                request = waiting.popleft()
                running.append(_start(cache, request))
            tokens = []
            for it in list(running):
                token = it.request.sampling.choose(it.logits, len(it.sequence))
                it.request.tokens_left -= 1
                yield it.request.index, token
                if token in ends or it.request.tokens_left == 0:
                    it.sequence.close()
                    running = [other for other in running if other is not it]
                else:
                    tokens.append(token)
            for it, logits in zip(running, cache.decode([it.sequence for it in running], tokens), strict=True):
                it.logits = logits
    finally:
        for it in running:
            it.sequence.close()


def _start(cache: Cache, request: Request) -> _Running:
    # The traceback of a failure would keep this one, with its pages.
    with cache.add() as sequence:
        logits = sequence.prefill(request.prompt)[0]
        return _Running(request, sequence.fork(), logits)
