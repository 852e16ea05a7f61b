"""Compiled gradients against PyTorch's autograd."""

import kiln
import pytest
import torch
import torch.nn.functional as F
from kiln.script import R
from torch.export import Dim

from tests.torch.checks import assert_same, export

IMAGE = (2, 6, 9, 8)
INDICES = torch.tensor([[3, 0, 3], [1, 1, 2]])

MASK = torch.tensor([[True, False], [False, False]])


def scaled_without_gradient(x):
    with torch.no_grad():
        scale = x.abs().max(0).values
    return x / scale


CASES = {
    "straight_through": (lambda x: x + (x.round() - x).detach() + x * x.detach(), (5,)),
    "no_grad": (scaled_without_gradient, (3, 4)),
    "padding_row": (lambda w: F.embedding(INDICES, w, padding_idx=3, scale_grad_by_freq=True), (5, 4)),
    "norms_at_zero": (lambda x: torch.cdist(x, x).sum(1) + (x - x.detach()).norm(dim=1), (3, 2)),
    "branch_not_taken": (lambda x: F.elu(x * 200), (9,)),
    "masked_row": (lambda q, k, v: F.scaled_dot_product_attention(q, k, v, MASK), *[(1, 2, 3)] * 3),
    "binary_cross_entropy": (lambda x: F.binary_cross_entropy_with_logits(x, MASK.float()), (2, 2)),
    "scalar_kernels": (lambda x, y: x.atan2(y) + x.abs().log2() + y.exp2() + y.abs().log10().copysign(x), (6,), (6,)),
    "linear": (lambda x, w, b: F.gelu(F.linear(x, w, b)), (3, 5, 7), (19, 7), (19,)),
    "attention": (lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True), *[(2, 3, 9, 4)] * 3),
    "conv1d": (lambda x, w, b: F.conv1d(x, w, b, stride=3, padding=2), (2, 3, 17), (5, 3, 4), (5,)),
    "conv2d": (lambda x, w: F.conv2d(x, w, padding=1), IMAGE, (20, 6, 3, 3)),
    "grouped": (lambda x, w: F.conv2d(x, w, stride=(2, 1), dilation=(1, 2), groups=3), IMAGE, (12, 2, 2, 3)),
    "depthwise": (lambda x, w: F.conv2d(x, w, stride=2, padding=1, groups=6), IMAGE, (6, 1, 3, 3)),
    "conv3d": (lambda x, w: F.conv3d(x, w, stride=2, padding=1, groups=2), (1, 4, 5, 4, 6), (6, 2, 3, 2, 3)),
    "transposed": (lambda x, w: F.conv_transpose2d(x, w, None, 2, 1, 1, groups=2), IMAGE, (6, 2, 3, 3)),
    "max_pool": (lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True), IMAGE),
    "max_pool_with_ties": (lambda x: F.max_pool2d(x.clamp(max=0.3) + x * 0, 3, 1), IMAGE),
    "average_pool": (lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False), IMAGE),
    "average_pool3d": (lambda x: F.avg_pool3d(x, 2, 1, 1), (1, 2, 3, 4, 5)),
    "batch_norm": (lambda x, w, b: F.batch_norm(x, None, None, w, b, training=True), IMAGE, (6,), (6,)),
    "layer_norm": (lambda x, w, b: F.layer_norm(x, (9, 8), w, b), IMAGE, (9, 8), (9, 8)),
    "group_norm": (lambda x, w, b: F.group_norm(x, 2, w, b), IMAGE, (6,), (6,)),
    "rms_norm": (lambda x, w: F.rms_norm(x, (8,), w), IMAGE, (8,)),
    "cross_entropy": (lambda x: F.cross_entropy(x, INDICES.flatten()), (6, 5)),
    "embedding": (lambda w: F.embedding(INDICES, w), (5, 4)),
    "movement": (lambda x: torch.cat([F.pad(x, (2, 1), "reflect")[:, ::2], x.flip(1)], 1).repeat(2, 1), (3, 5)),
    "activations": (lambda x: F.silu(x) + F.relu(x) * F.softplus(x) - F.leaky_relu(x).abs().sqrt() ** 3, (37,)),
    "products_with_zeros": (lambda x: F.relu(x).prod(1) + x.amax(1) + x.var(1), (16, 2)),
}


def check(function, *cases, dynamic=None, tolerance=None):
    module = kiln.transform.gradient()(kiln.torch.from_exported_program(export(function, *cases[0], dynamic=dynamic)))
    for inputs in cases:
        variables = [it.clone().requires_grad_() for it in inputs]
        result = function(*variables)
        seed = [torch.randn_like(result)] if result.ndim else []
        expected = [result, *torch.autograd.grad(result, variables, seed or None, materialize_grads=True)]
        assert_same(module["main_adjoint"](*inputs, *seed), expected, tolerance)


@pytest.mark.parametrize("name", CASES)
def test_gradients_are_autograds(name):
    torch.manual_seed(0)
    function, *shapes = CASES[name]
    check(function, [torch.randn(shape) for shape in shapes])


def test_with_symbolic_sizes():
    def network(x, w):
        return F.max_pool2d(F.conv2d(x, w, stride=2, padding=1).tanh(), 2).mean((0, 2))

    torch.manual_seed(0)
    cases = [(torch.randn(n, 3, h, 8), torch.randn(4, 3, 3, 3)) for n, h in [(2, 12), (3, 9), (1, 18)]]
    check(network, *cases, dynamic=[{0: Dim.AUTO, 2: Dim.AUTO}, None])


def test_in_half_precision():
    torch.manual_seed(0)
    x, w = (torch.randn(4, 40) * 300).half(), torch.randn(40).half()
    check(lambda x, w: F.layer_norm(x, (40,), w).softmax(1), (x, w))


def test_many_uses_of_one_row_add_up_in_half_precision():
    rows = torch.zeros(3000, dtype=torch.long)
    program = export(lambda w: w[rows].float().sum(), torch.ones(2, 3).half())
    adjoint = kiln.transform.gradient()(kiln.torch.from_exported_program(program))["main_adjoint"]
    assert adjoint(torch.ones(2, 3).half())[1].tolist() == [[3000] * 3, [0] * 3]


def test_a_small_mlp_trains_as_in_pytorch():
    class Loss(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = torch.nn.Sequential(torch.nn.Linear(2, 32), torch.nn.Tanh(), torch.nn.Linear(32, 2))

        def forward(self, points, labels):
            return F.cross_entropy(self.layers(points), labels)

    torch.manual_seed(0)
    model, points = Loss(), torch.randn(128, 2)
    labels = (points.prod(1) > 0).long()
    program = torch.export.export(model, (points, labels))
    weights = {name: it.clone() for name, it in kiln.torch.parameters_of(program).items()}
    module = kiln.torch.from_exported_program(program, keep_params_as_input=True)
    step = kiln.transform.gradient("main", weights)(module)["main_adjoint"]
    optimizer, losses = torch.optim.SGD(model.parameters(), lr=0.5), []
    for _ in range(300):
        loss, *gradients = step(points, labels, *weights.values())
        losses.append(loss.item())
        for weight, gradient in zip(weights.values(), gradients, strict=True):
            weight -= 0.5 * gradient
        optimizer.zero_grad()
        model(points, labels).backward()
        optimizer.step()
    assert losses[-1] < losses[0] / 4
    assert_same(list(weights.values()), list(model.parameters()), 1e-4)


def test_only_what_lies_on_the_way_needs_a_gradient():
    @R.function
    def main(x: R.Tensor((2, 2), "float32"), w: R.Tensor((), "float32"), unused: R.Tensor((3,), "float32")):
        return R.determinant(x) * w

    module = kiln.Module({"main": main})
    adjoint = kiln.transform.gradient("main", ["w", "unused"])(module)["main_adjoint"]
    assert_same(adjoint(torch.eye(2) * 3, torch.tensor(2.0), torch.ones(3)), [18, 9, torch.zeros(3)])
    with pytest.raises(kiln.UnsupportedError, match="`determinant` has no gradient"):
        kiln.transform.gradient()(module)
