"""Small models of transformers with seeded weights, which are the reference, and their folders."""

from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
import torch
import transformers

VOCABULARY = 301
SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": 72,
    "intermediate_size": 104,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "max_position_embeddings": 160,
}
GPT2_SIZES = {"vocab_size": VOCABULARY, "n_embd": 48, "n_layer": 2, "n_head": 4, "n_positions": 160}
TEMPLATE = (
    "{% for it in messages %}<s>{{ it.role }}: {{ it.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant:{% endif %}"
)


def make(folder: Path, model_type: str = "llama", dtype: torch.dtype = torch.float32, **settings: Any) -> Any:
    """Gives the model in float32, with the weights as they were saved."""
    sizes = GPT2_SIZES if model_type == "gpt2" else SIZES
    config = transformers.AutoConfig.for_model(model_type, **sizes | {"bos_token_id": 0, "eos_token_id": 1} | settings)
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
    for name, weight in model.requires_grad_(False).named_parameters():
        is_scale = weight.dim() == 1 and name.endswith("weight")
        weight.copy_(weight.normal_(float(is_scale), 0.12).to(dtype))
    # Its frequencies are to stay float32.
    state = {name: tensor.to(dtype) for name, tensor in model.state_dict().items()}
    if config.tie_word_embeddings:
        del state["lm_head.weight"]
    model.save_pretrained(folder, state_dict=state, max_shard_size="150KB")
    return model


def add_tokenizer(folder: Path) -> Any:
    """One of bytes, so that many a character takes several tokens."""
    inner = tokenizers.ByteLevelBPETokenizer()
    text = "the kiln fires clay and glaze until they harden into stoneware, porcelain or brick " * 3
    inner.train_from_iterator([text], vocab_size=VOCABULARY, special_tokens=["<s>", "</s>"], show_progress=False)
    whole = tokenizers.Tokenizer.from_str(inner.to_str())
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=whole, bos_token="<s>", eos_token="</s>", chat_template=TEMPLATE
    )
    tokenizer.save_pretrained(folder)
    return tokenizer


def tokens(count: int, seed: int = 0) -> list[int]:
    return np.random.default_rng([count, seed]).integers(2, VOCABULARY, count).tolist()


def logits_of(reference: Any, ids: list[int]) -> np.ndarray:
    return reference(torch.tensor([ids])).logits[0].numpy()


def greedy(reference: Any, prompt: list[int], count: int) -> list[int]:
    ids = torch.tensor([prompt])
    whole = reference.generate(
        ids, attention_mask=torch.ones_like(ids), max_new_tokens=count, do_sample=False, eos_token_id=None
    )
    return whole[0, len(prompt) :].tolist()


def error(got: np.ndarray, expected: np.ndarray) -> float:
    """That of the worst row."""
    assert got.shape == expected.shape
    return float((np.linalg.norm(got - expected, axis=-1) / np.linalg.norm(expected, axis=-1)).max())


def through_every_entry(model: Any, ids: list[int]) -> np.ndarray:
    """The logits of each position: from two prefills, then beside a shorter fork, and then alone."""
    first, second, third = len(ids) // 3, len(ids) - 8, len(ids) - 4
    with model.cache.add() as sequence:
        rows = [sequence.prefill(ids[:first], rows=first)]
        with sequence.fork() as other:
            rows.append(sequence.prefill(ids[first:second], rows=second - first))
            rows += [model.cache.decode([other, sequence], [5, token])[1:] for token in ids[second:third]]
        rows += [model.cache.decode([sequence], [token]) for token in ids[third:]]
    return np.concatenate(rows)
