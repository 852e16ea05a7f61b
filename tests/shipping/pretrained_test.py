"""Full-size models on other machines, and through the release."""

import os
import pathlib

# The home directory is read-only in Bazel's sandbox. huggingface_hub reads this as it is imported.
os.environ["HF_HOME"] = os.path.join(os.environ["TEST_TMPDIR"], "huggingface")

import huggingface_hub
import numpy as np
import pytest
import sklearn.datasets
import timm
import torch

from tests.shipping import models
from tests.shipping.machines import MACHINES, compile_and_run
from tests.shipping.release import Release, normalized, pooled
from tools.kiln.testing import succeed

# "hello, world!"
IDS = np.array([[101, 7592, 1010, 2088, 999, 102]])
TOKENS = {"input_ids": IDS, "attention_mask": np.ones_like(IDS), "token_type_ids": np.zeros_like(IDS)}
PIXELS = np.ascontiguousarray(sklearn.datasets.load_sample_image("flower.jpg")[100:324, 200:424])


def export(network: torch.nn.Module, path: pathlib.Path) -> pathlib.Path:
    torch.onnx.export(network.eval(), (torch.zeros(1, 3, 224, 224),), path, input_names=["image"], dynamo=False)
    return path


@pytest.fixture(scope="module")
def minilm() -> pathlib.Path:
    return pathlib.Path(huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


@pytest.fixture(scope="module")
def mobilenet(tmp_path_factory) -> pathlib.Path:
    torch.manual_seed(0)
    network = timm.create_model("mobilenetv2_100")
    # Its weights are random, so its batch norms must learn their statistics, or the signal would fade.
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    network(torch.from_numpy(normalized(PIXELS)))
    return export(network, tmp_path_factory.mktemp("mobilenet") / "model.onnx")


@pytest.mark.parametrize("target", MACHINES)
@pytest.mark.parametrize("name", ["mobilenet", "minilm"])
def test_matches_onnxruntime_on_another_machine(request, tmp_path, name, target) -> None:
    model = request.getfixturevalue(name)
    inputs = TOKENS if name == "minilm" else {"image": normalized(PIXELS)}
    [result] = compile_and_run(model, inputs, target, MACHINES[target], tmp_path)
    print(f"\n{name} on {target}: error {models.check(result, models.reference(model, inputs)):.1e}")


@pytest.mark.parametrize("name", ["mobilenet", "minilm"])
def test_levels_share_their_weights(request, tmp_path, name) -> None:
    sizes = []
    for target in ["x86-64-v4", "x86-64-v2,x86-64-v3,x86-64-v4"]:
        succeed(
            "compile", request.getfixturevalue(name), "--target", target, "--separate-weights", "-o", tmp_path / "m.so"
        )
        sizes.append((tmp_path / "m.so.weights").stat().st_size)
    assert sizes[1] <= 1.01 * sizes[0], "only the padding of panels may differ"


def test_the_release_serves_both_examples(minilm, tmp_path) -> None:
    release = Release(tmp_path)
    resnet = export(timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True), tmp_path / "resnet.onnx")
    release.kiln("compile", resnet, "--target", "x86-64-v2,x86-64-v3,x86-64-v4", "-o", tmp_path / "resnet.so")
    assert "float32[1, 1000]" in release.kiln("run", tmp_path / "resnet.so")
    names = timm.data.ImageNetInfo()
    labels = [names.index_to_description(index) for index in range(1000)]
    best = np.argsort(-models.reference(resnet, {"image": normalized(PIXELS)})[0])[:5]
    assert release.classify(tmp_path / "resnet.so", PIXELS, labels) == [labels[index] for index in best]

    release.kiln("compile", minilm, "-o", tmp_path / "minilm.so")
    models.check(release.embed(tmp_path / "minilm.so", IDS[0]), pooled(models.reference(minilm, TOKENS)))
