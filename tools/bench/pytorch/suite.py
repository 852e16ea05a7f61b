"""The ten architectures, as their libraries make them by default, with seeded weights. None is downloaded."""

from collections.abc import Callable

import timm
import torch
import transformers

from tools.bench.models import export, zoo
from tools.bench.models.zoo import Architecture, images, tokens


def _gpt2() -> torch.nn.Module:
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(use_cache=False))


def _llama_small() -> torch.nn.Module:
    module = zoo.llama_small()
    module.set_attn_implementation("sdpa")  # The library's default, which the zoo changes for ONNX.
    return module


def _whisper_encoder() -> torch.nn.Module:
    return transformers.WhisperModel(transformers.WhisperConfig()).get_encoder()


ARCHITECTURES: dict[str, Callable[[], Architecture]] = {
    # torchvision
    "resnet50": zoo.ARCHITECTURES["resnet50"],
    "mobilenet_v2": zoo.ARCHITECTURES["mobilenet_v2"],
    "convnext_tiny": zoo.ARCHITECTURES["convnext_tiny"],
    # timm
    "efficientnet_b0": lambda: images(timm.create_model("efficientnet_b0")),
    "vit_small": zoo.ARCHITECTURES["vit_small"],
    "swin_tiny": lambda: images(timm.create_model("swin_tiny_patch4_window7_224")),
    # transformers
    "bert_base": lambda: tokens(transformers.BertModel(transformers.BertConfig()), 128),
    "gpt2": lambda: tokens(_gpt2(), 64),
    "llama_small": lambda: tokens(_llama_small(), 128),
    "whisper_encoder": lambda: Architecture(_whisper_encoder(), {"mel": torch.randn(1, 80, 3000)}),
}


def prepare(make: Callable[[], Architecture]) -> tuple[torch.nn.Module, tuple[torch.Tensor, ...]]:
    """A module that takes its inputs by position and gives one tensor, and those inputs."""
    torch.manual_seed(0)
    architecture = make()
    module = export.TensorsInTensorOut(architecture).eval()
    inputs = tuple(architecture.inputs.values())
    with torch.no_grad():
        export.imitate_training(module, inputs)
    return module, inputs
