"""Folders that are refused."""

import json
import shutil

import kiln
import pytest
import safetensors.torch
import torch

from tests.llm import folders


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    folders.make(folder)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "model")


@pytest.mark.parametrize(
    ("changes", "kind", "message"),
    [
        ({"model_type": "mamba"}, kiln.UnsupportedError, "`mamba` is not supported; gpt2, llama"),
        ({"architectures": ["LlamaForTokenClassification"]}, kiln.UnsupportedError, "LlamaForTokenClassification"),
        ({"quantization_config": {"bits": 4}}, kiln.UnsupportedError, "quantised already"),
        ({"rope_scaling": {"type": "longrope"}}, kiln.UnsupportedError, "`longrope`"),
        ({"is_causal": False}, kiln.UnsupportedError, "`is_causal`"),
        ({"hidden_act": "mish"}, kiln.UnsupportedError, "`mish`"),
        ({"hidden_size": None}, kiln.CompileError, "config.json: `hidden_size` is missing"),
        ({"num_attention_heads": 0}, kiln.CompileError, "`num_attention_heads` must be a whole number"),
        ({"num_key_value_heads": 4}, kiln.CompileError, "6 heads of 12 features cannot share 4"),
        ({"rms_norm_eps": "small"}, kiln.CompileError, "`rms_norm_eps` must be a positive number"),
        ({"intermediate_size": 2**28}, kiln.CompileError, r"gate_proj.weight` has the shape \[104, 72\]"),
        ({"num_hidden_layers": 2**28}, kiln.CompileError, "lack `model.layers.2.input_layernorm.weight`"),
        ({"attention_bias": True}, kiln.CompileError, "lack `model.layers.0.self_attn.q_proj.bias`"),
    ],
)
def test_wrong_settings(folder, changes, kind, message):
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    with pytest.raises(kind, match=message):
        kiln.llm.compile(folder)


@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("config.json", lambda data: data[:-5], "not a valid JSON object"),
        ("*index.json", lambda data: data.replace(b'"model-', b'"../model-'), "only files in its own folder"),
        ("*index.json", lambda _: b"[]", "`weight_map`"),
        ("model-00001*", lambda data: data[:-1], "00001.*it ends before"),
        ("model-00001*", lambda data: data[:40], "ends within its header"),
        ("model-00001*", lambda _: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("model-00001*", lambda data: data.replace(b'"F32"', b'"F16"'), "do not suit its type"),
        ("model-00001*", lambda data: data.replace(b'"shape":[', b'"shap":[-'), "wrongly"),
    ],
)
def test_damaged_files(folder, pattern, damage, message):
    [file] = folder.glob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(kiln.CompileError, match=message):
        kiln.llm.compile(folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quantize": "int3"}, "int8 or int4"),
        ({"quantize": "int4", "group_size": 48}, "multiple of 32"),
        ({"group_size": 64}, "needs --quantize"),
        ({"shard": (2, 2)}, "counted from 0"),
        ({"shard": (0, 4)}, "4 shards cannot share out 6 heads"),
    ],
)
def test_wrong_options(original, options, message):
    with pytest.raises(kiln.CompileError, match=message):
        kiln.llm.compile(original, **options)


def test_an_infinite_weight_is_not_quantised(folder):
    file = min(folder.glob("model-*"))
    tensors = safetensors.torch.load_file(file)
    next(tensor for tensor in tensors.values() if tensor.dim() == 2)[3, 5] = torch.inf
    safetensors.torch.save_file(tensors, file)
    with pytest.raises(kiln.CompileError, match="NaN or an infinity"):
        kiln.llm.compile(folder, quantize="int4")
