"""The folders that are raced, and the forms of their weights."""

import dataclasses
import os
import shutil
from pathlib import Path

import huggingface_hub
import kiln
import torch
import transformers

HUB = {"smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct", "gpt2": "openai-community/gpt2"}
NAMES = [*HUB, "tinyllama"]

_TINYLLAMA = transformers.LlamaConfig(
    vocab_size=32000,
    hidden_size=2048,
    intermediate_size=5632,
    num_hidden_layers=22,
    num_attention_heads=32,
    num_key_value_heads=4,
)


@dataclasses.dataclass(frozen=True)
class Form:
    """Both engines have the same bits for each weight. With 4 or 8, a scale of 16 serves 32, and the logits get 8."""

    gguf: str
    stored: torch.dtype | None = None
    quantize: str | None = None


FORMS = {
    "int4": Form("q4_0", quantize="int4"),
    "int8": Form("q8_0", quantize="int8"),
    "float16": Form("f16", torch.float16),
    "float32": Form("f32", torch.float32),
}


def store() -> Path:
    cache = os.environ.get("KILN_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kiln")
    return Path(cache, "language-models")


def folder_of(name: str) -> Path:
    if name in HUB:
        patterns = ["*config.json", "tokenizer.json", "special_tokens_map.json", "model.safetensors"]
        return Path(huggingface_hub.snapshot_download(HUB[name], allow_patterns=patterns, ignore_patterns="*/*"))
    folder = store() / name
    if not folder.exists():
        torch.manual_seed(0)
        draft = folder.with_suffix(".draft")
        transformers.AutoModelForCausalLM.from_config(_TINYLLAMA, dtype=torch.bfloat16).save_pretrained(draft)
        draft.rename(folder)
    return folder


def compile_as(folder: Path, form: Form, scratch: Path, threads: int) -> kiln.llm.LanguageModel:
    if form.stored is None:
        return kiln.llm.compile(folder, quantize=form.quantize, threads=threads, cache=False)
    converted = scratch / "converted"
    transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=form.stored).save_pretrained(converted)
    model = kiln.llm.compile(converted, cache_type="float16", threads=threads, cache=False)
    shutil.rmtree(converted)
    return model
