"""A sentence encoder's ONNX file as published, compiled once for every batch size and length."""

import pathlib

import huggingface_hub
import numpy as np
import pytest
import tokenizers

from tests.gpu.gpus import GPUS
from tests.pretrained.artifact import Artifact

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
OUTPUT = "last_hidden_state"
SENTENCES = [
    "The potter fired the bowls in a kiln.",
    "Clay dishes are baked in a hot oven.",
    "Yes.",
    "The night train to Vienna was late again, so we missed the connection and had breakfast at the station.",
    "Interest rates rose by a quarter of a point.",
]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory: pytest.TempPathFactory) -> Artifact:
    model = huggingface_hub.hf_hub_download(REPOSITORY, "onnx/model.onnx")
    return Artifact(pathlib.Path(model), tmp_path_factory.mktemp("minilm"))


@pytest.fixture(scope="module")
def tokenizer() -> tokenizers.Tokenizer:
    return tokenizers.Tokenizer.from_file(huggingface_hub.hf_hub_download(REPOSITORY, "tokenizer.json"))


def tokenize(tokenizer: tokenizers.Tokenizer, texts: list[str], length: int) -> dict[str, np.ndarray]:
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length)
    rows = tokenizer.encode_batch(texts)
    return {
        "input_ids": np.array([row.ids for row in rows]),
        "attention_mask": np.array([row.attention_mask for row in rows]),
        "token_type_ids": np.array([row.type_ids for row in rows]),
    }


@pytest.mark.parametrize(("batch", "length"), [(1, 2), (1, 16), (2, 7), (3, 37), (5, 128), (17, 23), (2, 512)])
def test_matches_onnxruntime(encoder: Artifact, tokenizer: tokenizers.Tokenizer, batch: int, length: int) -> None:
    # The first text fills its row, and the others end at various places.
    texts = [" ".join(SENTENCES * 10), *(SENTENCES[row % len(SENTENCES)] for row in range(2, batch + 1))]
    inputs = tokenize(tokenizer, texts, length)
    assert inputs["attention_mask"].all() == (batch == 1)

    encoder.run_and_compare(inputs, OUTPUT)


def test_a_paraphrase_is_the_nearest_sentence(encoder: Artifact, tokenizer: tokenizers.Tokenizer) -> None:
    inputs = tokenize(tokenizer, SENTENCES, 32)

    states, _ = encoder.run_and_compare(inputs, OUTPUT)

    embeddings = (states * inputs["attention_mask"][..., None]).sum(axis=1)
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    assert np.argsort(-embeddings @ embeddings[0])[:2].tolist() == [0, 1]


@pytest.mark.parametrize("kind", GPUS)
def test_a_gpu_matches_the_cpu(encoder: Artifact, tokenizer: tokenizers.Tokenizer, kind: str) -> None:
    encoder.compare_with_cpu(GPUS[kind], tokenize(tokenizer, SENTENCES[1:4], 23), OUTPUT)
