"""Real architectures, none of which is downloaded. To add one, add a line to a suite."""

import dataclasses
from collections.abc import Callable

import timm
import torch
import torchvision
import transformers

from tools.bench.models.unet import UNet
from tools.bench.models.yolo import Yolo


@dataclasses.dataclass
class Architecture:
    module: torch.nn.Module
    inputs: dict[str, torch.Tensor]
    symbols: tuple[str, ...] = ()  # Names for the leading axes of every input, which then stay symbolic.


def images(module: torch.nn.Module, size: int = 224, batch: int = 1, symbols: tuple[str, ...] = ()) -> Architecture:
    return Architecture(module, {"image": torch.randn(batch, 3, size, size)}, symbols)


def tokens(module: torch.nn.Module, length: int, batch: int = 1, symbols: tuple[str, ...] = ()) -> Architecture:
    ids = torch.randint(module.config.vocab_size, (batch, length))
    mask = torch.ones_like(ids)
    mask[:, -2:] = 0
    return Architecture(module, {"input_ids": ids, "attention_mask": mask}, symbols)


def bert(width: int, layers: int) -> torch.nn.Module:
    sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_hidden_layers": layers}
    return transformers.BertModel(transformers.BertConfig(**sizes, attn_implementation="eager"))


def gpt2() -> torch.nn.Module:
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(use_cache=False, attn_implementation="eager"))


def whisper_tiny_encoder() -> torch.nn.Module:
    return transformers.WhisperModel(transformers.WhisperConfig(attn_implementation="eager")).get_encoder()


def convnext_tiny() -> torch.nn.Module:
    # Fresh blocks are scaled by 1e-6, which would hide any error in them.
    return torchvision.models.convnext_tiny(layer_scale=0.5)


def inception_v3() -> torch.nn.Module:
    return torchvision.models.inception_v3(aux_logits=False, init_weights=False)


def wav2vec2_base() -> torch.nn.Module:
    return transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(attn_implementation="eager"))


def llama_small() -> torch.nn.Module:
    """SmolLM-135M, with 12 of its 30 layers."""
    config = transformers.LlamaConfig(
        vocab_size=49152,
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=12,
        num_attention_heads=9,
        num_key_value_heads=3,
        rms_norm_eps=1e-5,
        tie_word_embeddings=True,
        use_cache=False,
        attn_implementation="eager",
    )
    return transformers.LlamaForCausalLM(config)


class LstmTagger(torch.nn.Module):  # type: ignore[misc]
    VOCABULARY = 10000

    def __init__(self, width: int = 256, tags: int = 50) -> None:
        super().__init__()
        self.embedding = torch.nn.Embedding(self.VOCABULARY, width)
        self.lstm = torch.nn.LSTM(width, width, num_layers=2, bidirectional=True, batch_first=True)
        self.head = torch.nn.Linear(2 * width, tags)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.head(self.lstm(self.embedding(ids))[0])


SUITES: dict[str, dict[str, Callable[[], Architecture]]] = {
    "default": {
        "mlp": lambda: Architecture(torchvision.ops.MLP(784, [128, 10]), {"pixels": torch.rand(1, 784)}),
        "resnet18": lambda: images(torchvision.models.resnet18()),
        "resnet50": lambda: images(torchvision.models.resnet50()),
        "mobilenet_v2": lambda: images(torchvision.models.mobilenet_v2()),
        "efficientnet_b0": lambda: images(torchvision.models.efficientnet_b0()),
        "vit_small": lambda: images(timm.create_model("vit_small_patch16_224")),
        "bert_base": lambda: tokens(bert(width=768, layers=12), 128),
        "minilm_dynamic": lambda: tokens(bert(width=384, layers=6), 37, symbols=("batch", "length")),
        "gpt2": lambda: tokens(gpt2(), 64),
        "whisper_encoder": lambda: Architecture(whisper_tiny_encoder(), {"mel": torch.randn(1, 80, 3000)}),
    },
    "further": {
        "yolo_v8n": lambda: images(Yolo(image_size=640), 640),
        "convnext_tiny": lambda: images(convnext_tiny()),
        "densenet121": lambda: images(torchvision.models.densenet121()),
        "inception_v3": lambda: images(inception_v3(), 299),
        "regnet_y_800mf": lambda: images(torchvision.models.regnet_y_800mf()),
        "swin_tiny": lambda: images(torchvision.models.swin_t()),
        "unet": lambda: images(UNet(base_channels=32), 256),
        "wav2vec2_base": lambda: Architecture(wav2vec2_base(), {"audio": torch.randn(1, 2 * 16000)}),
        "llama_small": lambda: tokens(llama_small(), 128),
        "lstm": lambda: Architecture(LstmTagger(), {"input_ids": torch.randint(LstmTagger.VOCABULARY, (1, 100))}),
    },
    "shapes": {
        "resnet50_batch8": lambda: images(torchvision.models.resnet50(), batch=8),
        "bert_base_batch8": lambda: tokens(bert(width=768, layers=12), 128, batch=8),
        "resnet50_symbolic": lambda: images(torchvision.models.resnet50(), symbols=("batch",)),
        "bert_base_symbolic": lambda: tokens(bert(width=768, layers=12), 128, symbols=("batch", "length")),
        "minilm_static": lambda: tokens(bert(width=384, layers=6), 37),
    },
}

ARCHITECTURES = {name: make for suite in SUITES.values() for name, make in suite.items()}
