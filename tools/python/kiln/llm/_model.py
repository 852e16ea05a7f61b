import contextlib
import dataclasses
import functools
import operator
from collections.abc import Collection, Generator, Iterable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from kiln import _native
from kiln._files import StrPath
from kiln._model import Model, native_artifact
from kiln.llm import _batch, _text
from kiln.llm._cache import Cache
from kiln.llm._sampling import Sampling

Prompt = str | _text.Chat

GREEDY = Sampling()
USUAL_MAX_TOKENS = 256


@dataclasses.dataclass(frozen=True)
class Completion:
    """What was generated for one prompt. It `has_ended` if the last of its `tokens` is an end token."""

    text: str
    tokens: tuple[int, ...]
    has_ended: bool


class LanguageModel:
    """A compiled language model with its cache, from `kiln.llm.compile` or `kiln.llm.load`.

    Attributes:
        cache: For stepping through sequences by hand.
        vocabulary: How many logits a token gets.
        context: The most tokens of one sequence.
        shard: Its rank, and how many there are.
    """

    def __init__(self, model: Model, cache_tokens: int | None, chunk_tokens: int | None) -> None:
        if any(count is not None and count < 1 for count in (cache_tokens, chunk_tokens)):
            raise ValueError("cache_tokens and chunk_tokens must be at least 1")
        llm = _native.Llm(native_artifact(model), cache_tokens or 0, chunk_tokens or 0)
        self._model = model
        self.cache = Cache(llm)
        self.vocabulary, self.context, _, _, _, rank, count, _ = llm.describe()
        self.shard = (rank, count)

    @functools.cached_property
    def tokenizer(self) -> Any:
        """That of transformers, made from the files that the model's folder had."""
        return _text.load_tokenizer(native_artifact(self._model).attachments())

    @functools.cached_property
    def end_tokens(self) -> frozenset[int]:
        return _text.end_tokens(native_artifact(self._model).attachments())

    def generate(
        self,
        prompt: Prompt,
        *,
        max_tokens: int | None = None,
        sampling: Sampling = GREEDY,
        end_tokens: Collection[int] | None = None,
    ) -> Generator[str, None, None]:
        """Yields the continuation in pieces, without special tokens. The options are those of `generate_tokens`.

        A list of messages, each with a `role` and a `content`, goes through the chat template.
        """
        ids, ends = self._encode(prompt), self._ends(end_tokens)
        steps = self.generate_tokens([ids], max_tokens=max_tokens, sampling=sampling, end_tokens=ends)

        def pieces() -> Generator[str, None, None]:
            with contextlib.closing(steps):
                yield from _text.spell(self.tokenizer, ids, (token for _, token in steps if token not in ends))

        return pieces()

    def generate_batch(
        self,
        prompts: Iterable[Prompt],
        *,
        max_tokens: int | None = None,
        sampling: Sampling = GREEDY,
        end_tokens: Collection[int] | None = None,
    ) -> list[Completion]:
        """The whole continuation of each prompt, as `generate` would give it."""
        if isinstance(prompts, str):
            raise TypeError("`prompts` must be a list of prompts")
        encoded, ends = [self._encode(prompt) for prompt in prompts], self._ends(end_tokens)
        answers: list[list[int]] = [[] for _ in encoded]
        for index, token in self.generate_tokens(encoded, max_tokens=max_tokens, sampling=sampling, end_tokens=ends):
            answers[index].append(token)

        def completion(prompt: list[int], tokens: list[int]) -> Completion:
            text = "".join(_text.spell(self.tokenizer, prompt, (token for token in tokens if token not in ends)))
            return Completion(text, tuple(tokens), has_ended=not ends.isdisjoint(tokens))

        return list(map(completion, encoded, answers))

    def generate_tokens(
        self,
        prompts: Iterable[ArrayLike],
        *,
        max_tokens: int | None = None,
        sampling: Sampling = GREEDY,
        end_tokens: Collection[int] | None = None,
    ) -> Generator[tuple[int, int], None, None]:
        """Yields a prompt's index and its next token, for as many prompts at a time as the cache has room for.

        Args:
            max_tokens: The default is 256, or what the context has room for. More than that room is refused at once.
            sampling: The prompt `i` is sampled with its seed plus `i`.
            end_tokens: Each is the last of its sequence. The default is the model's own.
        """
        if not isinstance(sampling, Sampling):
            raise TypeError("`sampling` must be a kiln.llm.Sampling")
        if max_tokens is not None and operator.index(max_tokens) < 0:
            raise ValueError(f"max_tokens must be 0 or more, not {max_tokens}")
        if self.shard[1] > 1 and sampling.temperature > 0 and sampling.seed is None:
            raise ValueError("shards must sample alike, so they need a seed")
        requests = []
        for index, prompt in enumerate(map(self.cache._as_tokens, prompts)):
            if not 0 < len(prompt) <= self.context:
                raise ValueError(f"a prompt must have from 1 to {self.context} tokens, not {len(prompt)}")
            room = self.context - len(prompt) + 1  # The last token is never appended.
            count = min(USUAL_MAX_TOKENS, room) if max_tokens is None else max_tokens
            if count > room:
                raise ValueError(
                    f"the context of {self.context} has room for {room} tokens after this prompt, not {count}"
                )
            own = sampling if sampling.seed is None else dataclasses.replace(sampling, seed=sampling.seed + index)
            requests.append(_batch.Request(index, prompt.tolist(), own, count))
        return _batch.generate(self.cache, requests, self._ends(end_tokens))

    def save(self, path: StrPath) -> None:
        """Writes the artifact, which has the tokenizer too."""
        self._model.save(path)

    def _encode(self, prompt: Prompt) -> list[int]:
        is_chat = isinstance(prompt, list | tuple) and all(isinstance(message, Mapping) for message in prompt)
        if not (is_chat or isinstance(prompt, str)):
            raise TypeError("a prompt is text or a list of messages; for tokens, call generate_tokens")
        return _text.encode(self.tokenizer, prompt)

    def _ends(self, end_tokens: Collection[int] | None) -> frozenset[int]:
        return self.end_tokens if end_tokens is None else frozenset(map(operator.index, end_tokens))
