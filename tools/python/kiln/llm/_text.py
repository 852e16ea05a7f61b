"""Between text and tokens, with the files of Hugging Face that an artifact carries."""

import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from kiln.errors import UnsupportedError

Chat = Sequence[Mapping[str, Any]]

# How a token is spelt may depend on a few before it, as may a character that is cut among several.
_TOKENS_OF_CONTEXT = 4
_UNFINISHED = "\N{REPLACEMENT CHARACTER}"
_SURROGATE = re.compile("[\ud800-\udfff]")


def load_tokenizer(files: Mapping[str, bytes]) -> Any:
    if not files.keys() & {"tokenizer.json", "tokenizer.model", "vocab.json"}:
        raise ValueError("the model's folder had no tokenizer, so it takes only tokens")
    try:
        import transformers  # It is slow to import, and may be missing.
    except ImportError:
        raise UnsupportedError("text needs transformers: pip install 'kiln-compiler[llm]'") from None
    with tempfile.TemporaryDirectory(prefix="kiln-") as folder:
        for name, content in files.items():
            Path(folder, Path(name).name).write_bytes(content)
        try:
            return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False, local_files_only=True)
        except Exception as error:  # Its libraries raise no class in particular.
            raise ValueError(f"transformers cannot load the tokenizer that the model's folder had: {error}") from error


def end_tokens(files: Mapping[str, bytes]) -> frozenset[int]:
    for name in ("generation_config.json", "config.json"):
        try:
            ends = json.loads(files.get(name, b"{}")).get("eos_token_id")
        except (ValueError, AttributeError):
            raise ValueError(f"the model's {name} is not a JSON object") from None
        if ends is not None:
            return frozenset(ends if isinstance(ends, list) else [ends])
    return frozenset()


def encode(tokenizer: Any, prompt: str | Chat) -> list[int]:
    if _SURROGATE.search(prompt if isinstance(prompt, str) else "".join(str(it.get("content")) for it in prompt)):
        raise ValueError("the prompt is not valid UTF-8")
    if isinstance(prompt, str):
        return list(tokenizer.encode(prompt, verbose=False))
    if tokenizer.chat_template is None:
        raise ValueError("the model has no chat template; give it plain text")
    import jinja2  # It comes with transformers.

    try:
        return list(tokenizer.apply_chat_template(list(prompt), add_generation_prompt=True, return_dict=False))
    except jinja2.TemplateError as error:
        raise ValueError(f"the model's chat template refuses the messages: {error}") from None


def spell(tokenizer: Any, prompt: Sequence[int], tokens: Iterable[int]) -> Iterator[str]:
    """The text that `tokens` add to `prompt`, as soon as each character is whole."""

    def text_of(ids: list[int]) -> str:
        return str(tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False))

    def added(told: list[int], held: list[int]) -> str:
        before, after = text_of(told), text_of(told + held)
        # Some tokenizers spoil a whole run of bytes if its last character is cut short.
        is_spoilt = after.endswith(_UNFINISHED) and not after.startswith(before)
        return text_of(held) if is_spoilt else after[len(before) :]

    told, held = list(prompt[-_TOKENS_OF_CONTEXT:]), []
    while len(told) < len(prompt) and text_of(told).startswith(_UNFINISHED):
        told.insert(0, prompt[-len(told) - 1])
    for token in tokens:
        held.append(token)
        news = added(told, held)
        if news and not news.endswith(_UNFINISHED):
            yield news
            told, held = held, []
    if news := added(told, held):
        yield news
