"""Real architectures, made small."""

import kiln
import pytest
import timm
import torch
import transformers
from torch.export import Dim

from tests.torch.checks import Lambda, assert_same

SIZES = {"vocab_size": 50, "hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 4}


def text(batch, length):
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[0, :2] = 0  # Padding on the left hides all keys from a causal model's first queries.
    return {"input_ids": torch.randint(50, (batch, length)), "attention_mask": mask}


@pytest.mark.parametrize(
    "make",
    [
        lambda: transformers.BertModel(transformers.BertConfig(**SIZES)),
        lambda: transformers.LlamaModel(transformers.LlamaConfig(**SIZES, num_key_value_heads=2, use_cache=False)),
    ],
    ids=["bert", "llama"],
)
def test_language_model_of_any_length(make):
    module, dims = make().eval(), {0: Dim("batch", max=8), 1: Dim("length", max=64)}
    program = torch.export.export(module, (), text(2, 7), dynamic_shapes={"input_ids": dims, "attention_mask": dims})
    model = kiln.compile(program)
    for inputs in (text(2, 7), text(1, 20), text(3, 3)):
        assert_same(model(**inputs), module(**inputs))


def test_convolutional_network_of_any_size():
    module = timm.create_model("test_efficientnet", bn_momentum=1.0)
    module(torch.randn(4, 3, 96, 80))  # Without real statistics, the activations would fade below the tolerance.
    module.eval()
    dims = dict.fromkeys((0, 2, 3), Dim.DYNAMIC)
    model = kiln.compile(torch.export.export(module, (torch.randn(2, 3, 96, 80),), dynamic_shapes=(dims,)))
    for images in (torch.randn(1, 3, 96, 80), torch.randn(3, 3, 71, 100)):
        assert_same(model(images), module(images))


def test_recurrent_network():
    module, x = torch.nn.LSTM(4, 6, bidirectional=True).eval(), torch.randn(3, 2, 4)
    assert_same(kiln.compile(torch.export.export(module, (x,)))(x), module(x))


@pytest.mark.parametrize("mask", [None, torch.rand(40, 40) > 0.5])
def test_attention_is_one_kernel(mask):
    heads = torch.randn(1, 2, 40, 16)
    attend = Lambda(lambda q, k, v: torch.nn.functional.scaled_dot_product_attention(q, k, v, mask))
    module = kiln.torch.from_exported_program(torch.export.export(attend, (heads, heads + 1, heads + 2)))
    fused = kiln.transform.Sequential([kiln.transform.builtin("optimization"), kiln.transform.builtin("fuse")])(module)
    assert [binding.op for binding in fused["main"].bindings].count("call_tir") == 1


def test_torch_compile():
    module, inputs = transformers.BertModel(transformers.BertConfig(**SIZES)).eval(), text(2, 7)
    with torch.no_grad():
        fast = torch.compile(module, backend=kiln.torch.backend, options={"fallback": False})
        assert_same(fast(**inputs), module(**inputs))
