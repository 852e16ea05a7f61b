"""Each architecture and each way to store weights, against transformers."""

import json

import kiln
import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

from tests.llm import folders

IDS = folders.tokens(101)
ORIGINAL = {"original_max_position_embeddings": 40}
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, **ORIGINAL}
YARN = {"rope_type": "yarn", "factor": 4.0, "rope_theta": 500.0, **ORIGINAL}
LINEAR = {"rope_type": "linear", "factor": 3.0}
CASES = {
    "llama": {"attention_bias": True, "mlp_bias": True, "rope_parameters": LLAMA3, "tie_word_embeddings": True},
    "mistral": {"sliding_window": 21, "rope_parameters": LINEAR, "dtype": torch.float16, "head_dim": 16},
    "qwen2": {"use_sliding_window": True, "sliding_window": 35, "max_window_layers": 1, "dtype": torch.bfloat16},
    "qwen3": {"rope_parameters": YARN, "head_dim": 20, "num_key_value_heads": 6, "hidden_act": "gelu"},
    "gpt2": {"scale_attn_by_inverse_layer_idx": True},
}


@pytest.mark.parametrize("model_type", CASES)
def test_logits_are_those_of_transformers(tmp_path, model_type):
    reference = folders.make(tmp_path, model_type, **CASES[model_type])
    model = kiln.llm.compile(tmp_path, chunk_tokens=25)
    assert folders.error(folders.through_every_entry(model, IDS), folders.logits_of(reference, IDS)) < 1e-5


@pytest.mark.parametrize(
    ("model_type", "settings", "changes"),
    [
        ("gpt2", {}, {"n_head": None, "num_attention_heads": 4, "n_layer": None, "num_hidden_layers": 2}),
        ("mistral", {"sliding_window": 9}, {"layer_types": ["full_attention", "sliding_attention"]}),
        ("llama", {"rope_parameters": {"rope_type": "default", "rope_theta": 50.0}}, {"rope_scaling": {}}),
        (
            "llama",
            {},
            {"rope_parameters": None, "rope_theta": 50.0, "rope_scaling": {"type": "dynamic", "factor": 2.0}},
        ),
    ],
)
def test_other_spellings_mean_what_they_do_to_transformers(tmp_path, model_type, settings, changes):
    folders.make(tmp_path, model_type, **settings)
    config = json.loads((tmp_path / "config.json").read_text()) | changes
    (tmp_path / "config.json").write_text(json.dumps({key: it for key, it in config.items() if it is not None}))
    reference = transformers.AutoModelForCausalLM.from_pretrained(tmp_path).requires_grad_(False)
    assert (
        folders.error(kiln.llm.compile(tmp_path).cache.add().prefill(IDS), folders.logits_of(reference, IDS)[-1:])
        < 1e-5
    )


def on_a_grid(folder, bits: int):
    """Weights that `bits` hold exactly, in groups of 64, so that only the arithmetic can err."""
    reference = folders.make(folder, hidden_size=96, intermediate_size=136)
    lowest = -(1 << (bits - 1))
    for weight in reference.parameters():
        if weight.dim() == 2:
            codes = torch.randint_like(weight, lowest, -lowest)
            codes[:, ::32] = lowest
            groups = torch.arange(weight.shape[1]) // 64
            exponents = torch.randint(2, (weight.shape[0], int(groups[-1]) + 1))[:, groups]
            weight.copy_(codes * 2.0 ** (exponents - bits - 2))
    for file in folder.glob("model*"):
        file.unlink()
    safetensors.torch.save_file(reference.state_dict(), folder / "model.safetensors")
    return reference


# Rounding activations to 16 or 8 bits errs by about 2^-16 or 2^-8 in each of the 15 products.
@pytest.mark.parametrize(
    ("bits", "strict_math", "tolerance"), [(4, True, 1e-5), (8, True, 1e-5), (8, False, 3e-4), (4, False, 6e-2)]
)
def test_quantised_products(tmp_path, bits, strict_math, tolerance):
    reference = on_a_grid(tmp_path, bits)
    options = {"quantize": f"int{bits}", "group_size": 64, "cache_type": "float32", "strict_math": strict_math}
    model = kiln.llm.compile(tmp_path, **options)
    assert folders.error(folders.through_every_entry(model, IDS), folders.logits_of(reference, IDS)) < tolerance


def test_quantising_any_weights_costs_little_and_saves_much(tmp_path):
    reference = folders.make(tmp_path, "gpt2", n_embd=192, n_layer=3)
    for weight in reference.parameters():
        weight.mul_(0.3 if weight.dim() == 2 else 1)
    reference.save_pretrained(tmp_path, max_shard_size="150KB")
    model = kiln.llm.compile(tmp_path, quantize="int8")
    model.save(tmp_path / "model.so")
    assert 1e-3 < folders.error(folders.through_every_entry(model, IDS), folders.logits_of(reference, IDS)) < 2e-2
    # All three entries share one copy.
    assert (tmp_path / "model.so").stat().st_size < 1.5 * reference.num_parameters()


def test_a_nan_stays_in_its_sequence(tmp_path):
    reference = folders.make(tmp_path)
    reference.model.embed_tokens.weight[1] = np.nan
    reference.save_pretrained(tmp_path, max_shard_size="150KB")
    model = kiln.llm.compile(tmp_path, cache_tokens=192)
    with model.cache.add() as spoiler:
        assert np.isnan(spoiler.prefill([1] * 160)).all()
    assert folders.error(folders.through_every_entry(model, IDS), folders.logits_of(reference, IDS)) < 1e-5
