"""Each operation of `kiln profile` is what its settings say."""

import subprocess

import kiln
import pytest
import torch
import torch.nn.functional as F
from kiln._compiler import PROGRAM

from tests.torch.checks import assert_same


def first(x):
    return x.movedim(-1, 1)


def last(x):
    return x.movedim(1, -1)


def by(function, *positions):
    def backward(*inputs):
        *operands, seed = (it.requires_grad_() for it in inputs)
        return torch.autograd.grad(function(*operands), [operands[it] for it in positions], seed)

    return backward


def strided(x, w):
    return last(F.conv2d(first(x), w, stride=2, padding=1, groups=2))


def batch_norm(x, scale, bias):
    return last(F.batch_norm(first(x), None, None, scale, bias, training=True))


def moments(y):
    return y, y.mean(-1), (y * y).mean(-1)


IMAGE = "batch=2 channels=4 size=7x6"
CONV = f"conv {IMAGE} filters=6 kernel=3 stride=2 pad=1 groups=2"
CASES = {
    "gemm m=5 n=9 k=7 batch=2 layout=tt epilogue=bias,gelu,multiply weights=input": (
        lambda a, b, bias, d: F.gelu(a.mT @ b.mT + bias) * d
    ),
    "gemm m=5 n=9 k=7 epilogue=bilinear,add,reduce weights=input": lambda a, b, c, d: moments(1.5 * a @ b + c / 2 + d),
    "gemm m=5 n=9 k=7 layout=nt epilogue=relu,layer_norm weights=input": (
        lambda a, b, scale, bias: F.layer_norm(F.linear(a, b).relu(), (9,), scale, bias)
    ),
    "grouped_gemm m=3,5 n=4 k=6,2 weights=input": lambda a, b, c, d: (a @ b, c @ d),
    "gemm_gemm m=5 n=9 k=7 o=3 batch=2 between=softmax weights=input": lambda a, b, c: (a @ b).softmax(-1) @ c,
    "contraction equation=gakb,kgn->nagb a=2x3x4x5 b=4x2x6 weights=input": lambda *x: torch.einsum("gakb,kgn->nagb", x),
    f"{CONV} weights=input": strided,
    f"{CONV} backward=data": by(strided, 0),
    f"{CONV} backward=weights": by(strided, 1),
    "conv channels=2 filters=3 size=5x6x7 kernel=2x1x3 dilation=2 layout=nchw epilogue=bias weights=input": (
        lambda x, w, bias: F.conv3d(x, w, bias, dilation=2)
    ),
    f"pool {IMAGE} kernel=3 stride=2 pad=1 backward=data": by(lambda x: last(F.max_pool2d(first(x), 3, 2, 1)), 0),
    "pool channels=3 size=9 kernel=3 pad=1 kind=average layout=nchw": lambda x: F.avg_pool1d(x, 3, 1, 1, False, False),
    f"im2col {IMAGE} kernel=3x2 pad=1 layout=nchw": (
        lambda x: F.unfold(x, (3, 2), padding=1).unflatten(1, (4, 6)).permute(0, 3, 2, 1).flatten(2)
    ),
    f"col2im {IMAGE} kernel=3x2 stride=2 layout=nchw": (
        lambda x: F.fold(x.reshape(2, 9, 6, 4).permute(0, 3, 2, 1).flatten(1, 2), (7, 6), (3, 2), stride=2)
    ),
    f"batch_norm {IMAGE} backward=data": by(batch_norm, 0),
    f"batch_norm {IMAGE} layout=nchw statistics=moving weights=input": (
        lambda x, scale, bias, mean, variance: F.batch_norm(x, mean.abs(), variance.abs(), scale, bias)
    ),
    "layer_norm shape=3x4x5 axes=1,2 backward=weights": by(lambda x, *w: F.layer_norm(x, (4, 5), *w), 1, 2),
    f"group_norm {IMAGE} groups=2 weights=input": lambda x, *w: last(F.group_norm(first(x), 2, *w)),
    "softmax shape=3x4x5 axis=1 kind=log_softmax": lambda x: x.log_softmax(1),
    "reduce shape=3x4x5 axes=0,-1 kind=variance": lambda x: x.var((0, 2), correction=0),
    "transpose shape=3x4x5 axes=2,0,1 dtype=float16": lambda x: x.permute(2, 0, 1),
}


@pytest.mark.parametrize("words", CASES)
def test_it_computes_what_pytorch_does(words, tmp_path):
    quick = ["--trials=0", "--skip-reference", "--peak-gflops=1", "--peak-gbps=1"]
    subprocess.run([PROGRAM, "profile", *words.split(), *quick, "--save-script", tmp_path / "op.py"], check=True)
    model = kiln.compile(tmp_path / "op.py")
    torch.manual_seed(0)
    inputs = [torch.randn(it.shape, dtype=getattr(torch, it.dtype)) for it in model.inputs]
    assert_same(model(*inputs), CASES[words](*inputs))
