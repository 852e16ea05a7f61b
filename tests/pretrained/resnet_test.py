"""A trained image classifier, exported from PyTorch and run on the photographs that scikit-learn ships."""

import numpy as np
import PIL.Image
import pytest
import sklearn.datasets
import timm
import torch

from tests.gpu.gpus import GPUS
from tests.pretrained.artifact import Artifact


@pytest.fixture(scope="module")
def network() -> torch.nn.Module:
    return timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval()


@pytest.fixture(scope="module")
def classifier(network: torch.nn.Module, tmp_path_factory: pytest.TempPathFactory) -> Artifact:
    folder = tmp_path_factory.mktemp("resnet")
    model = folder / "model.onnx"
    image = torch.zeros(1, *network.pretrained_cfg["input_size"])
    torch.onnx.export(network, (image,), model, input_names=["image"], output_names=["logits"], dynamo=False)
    return Artifact(model, folder)


def load_image(network: torch.nn.Module, photograph: str) -> np.ndarray:
    preprocess = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    return preprocess(PIL.Image.fromarray(sklearn.datasets.load_sample_image(photograph)))[None].numpy()


def top_five(logits: np.ndarray) -> list[int]:
    return np.argsort(-logits[0])[:5].tolist()


@pytest.mark.parametrize("photograph", ["china.jpg", "flower.jpg"])
def test_matches_onnxruntime(network: torch.nn.Module, classifier: Artifact, photograph: str) -> None:
    actual, expected = classifier.run_and_compare({"image": load_image(network, photograph)}, "logits")

    labels = timm.data.ImageNetInfo()
    print(photograph, [labels.index_to_description(index) for index in top_five(actual)])
    assert top_five(actual) == top_five(expected)


@pytest.mark.parametrize("kind", GPUS)
def test_a_gpu_matches_the_cpu(network: torch.nn.Module, classifier: Artifact, kind: str) -> None:
    classifier.compare_with_cpu(GPUS[kind], {"image": load_image(network, "china.jpg")}, "logits")
