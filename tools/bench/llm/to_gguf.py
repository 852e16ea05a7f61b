"""Writes a Llama or GPT-2 folder as a float32 GGUF file. It runs in the `llama` environment."""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors
from numpy.typing import NDArray

Config = dict[str, Any]


def tensors_of(folder: Path) -> dict[str, NDArray[np.float32]]:
    def widened(tensor: dict[str, Any]) -> NDArray[np.float32]:
        if tensor["dtype"] == "BF16":
            return (np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16).view(np.float32)
        return np.frombuffer(tensor["data"], {"F32": np.float32, "F16": np.float16}[tensor["dtype"]]).astype(np.float32)

    return {
        name: widened(tensor).reshape(tensor["shape"])
        for file in folder.glob("*.safetensors")
        for name, tensor in safetensors.deserialize(file.read_bytes())
    }


def add_llama(writer: Any, config: Config, tensors: dict[str, NDArray[np.float32]]) -> int:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])
    half = config["hidden_size"] // config["num_attention_heads"] // 2
    for name, tensor in tensors.items():
        # llama.cpp rotates neighbouring features, and transformers those that lie half a head apart.
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            tensors[name] = tensor.reshape(-1, 2, half, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
    return int(config["num_hidden_layers"])


def add_gpt2(writer: Any, config: Config, tensors: dict[str, NDArray[np.float32]]) -> int:
    writer.add_context_length(config["n_positions"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    for name in list(tensors):
        tensor = tensors.pop(name)
        if not name.endswith(".attn.bias"):  # That is the causal mask.
            tensors[f"transformer.{name}"] = np.ascontiguousarray(tensor.T) if name.startswith("h.") else tensor
    return int(config["n_layer"])


def add_vocabulary(writer: Any, config: Config, folder: Path) -> None:
    if not (folder / "tokenizer.json").exists():
        writer.add_tokenizer_model("no_vocab")
        writer.add_vocab_size(config["vocab_size"])
        return
    vocabulary = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2" if config["model_type"] == "gpt2" else "smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def main(folder: Path, path: Path) -> None:
    config, tensors = json.loads((folder / "config.json").read_text()), tensors_of(folder)
    kind = config["model_type"]
    writer = gguf.GGUFWriter(path, kind)
    layers = {"llama": add_llama, "gpt2": add_gpt2}[kind](writer, config, tensors)
    writer.add_block_count(layers)
    add_vocabulary(writer, config, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[kind.upper()], layers)
    for name, tensor in tensors.items():
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
