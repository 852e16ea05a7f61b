"""Sizes that only a run can tell."""

import math

import kiln
import pytest
import torch
from torch.export import Dim
from torch.nn import functional

from tests.torch.checks import Lambda, assert_same, check

randn = torch.randn


def test_keeps_names_and_bounds():
    dims = {0: Dim("batch", max=4), 1: Dim("length", min=3)}
    cases = [(randn(shape),) for shape in [(2, 5), (1, 3), (0, 4), (4, 9)]]
    model = check(lambda x: x.softmax(1).flatten(), *cases, dynamic=[dims])
    assert model.inputs[0].shape == ("batch", "length")
    with pytest.raises(ValueError, match="batch"):
        model(randn(5, 3))
    with pytest.raises(ValueError, match="length"):
        model(randn(2, 2))


def test_an_automatic_size_may_be_one():
    check(lambda x, y: x + y, (randn(3, 2), randn(3, 1)), (randn(1, 2), randn(1, 1)), dynamic=[{0: Dim.AUTO}] * 2)


@pytest.mark.parametrize(
    ("function", "message"), [(lambda x: x.squeeze(), "would drop axis 0"), (lambda x: x[:2] + 1, "traced with 2")]
)
def test_refuses_a_size_of_one_that_would_change_the_meaning(function, message):
    model = check(function, (randn(5),), dynamic=[{0: Dim.DYNAMIC}])
    with pytest.raises(ValueError, match=message):
        model(randn(1))


def test_derived_sizes():
    half = Dim("half", min=2)
    model = check(lambda x: x[1:].view(-1, 2), (randn(9),), (randn(5),), dynamic=[{0: 2 * half + 1}])
    with pytest.raises(ValueError, match="must be 2"):
        model(randn(8))
    for order in (1, -1):
        cases = [(randn(n), randn(2 * n))[::order] for n in (3, 4)]
        model = check(lambda x, y: torch.cat([x, y]), *cases, dynamic=[{0: half}, {0: 2 * half}][::order])
        with pytest.raises(ValueError, match=r"\b(7|3)\b"):
            model(*(randn(3), randn(7))[::order])


@pytest.mark.parametrize("how", ["plain", "strict", "saved", "keyword"])
def test_checks_the_branch_that_tracing_took(how, tmp_path):
    class Branches(torch.nn.Module):
        def forward(self, unused=None, x=None):
            return branch(x)

    def branch(x):
        return x + 1 if x.shape[0] % 3 == 1 else x - 1

    if how == "keyword":
        program = torch.export.export(Branches(), (), {"x": randn(7)}, dynamic_shapes={"x": {0: Dim.AUTO}})
    else:
        shapes = (({0: Dim.AUTO},),)
        program = torch.export.export(Lambda(branch), (randn(7),), dynamic_shapes=shapes, strict=how == "strict")
    if how == "saved":
        torch.export.save(program, tmp_path / "model.pt2")
    model = kiln.compile(tmp_path / "model.pt2" if how == "saved" else program)
    assert_same(model(torch.zeros(4)), torch.ones(4))
    with pytest.raises(ValueError, match=r"exported for inputs with .*% 3"):
        model(torch.zeros(5))


def test_arithmetic_on_sizes():
    def function(x):
        n, m = x.shape
        numbers = n * m, (n - 20) // 3, (n - 20) % m, n**2, n / 4, math.ceil(n / 3), torch.sym_max(n, m), n > m
        tensors = x / n, x * m**-0.5, torch.arange(n, 0, -2), torch.arange(0, m, 0.5), torch.full((n,), m)
        return numbers, tensors, x.new_ones(torch.sym_int(n * 1.3))

    check(function, (randn(6, 4),), (randn(5, 9),), dynamic=[{0: Dim.DYNAMIC, 1: Dim.DYNAMIC}])


def test_operators_on_symbolic_sizes():
    def function(x):
        moved = x[:, -1], x[..., 1:-1:2], x.flip(2), x.transpose(1, 2).reshape(x.shape[0], -1), x.roll(1, 3), x.tril()
        reduced = x.var((2, 3)), x.sort().values, x.cumsum(2), functional.group_norm(x, 2)
        windows = functional.conv2d(x, weight, stride=2, padding=1), functional.max_pool2d(x, 2, ceil_mode=True)
        resized = [functional.interpolate(x, scale_factor=it) for it in (2, 1.5, 1.3)]
        resized += [functional.interpolate(x, (4, 5), mode="bilinear"), functional.adaptive_avg_pool2d(x, 3)]
        return moved, reduced, windows, resized, functional.scaled_dot_product_attention(x, x, x, is_causal=True)

    weight = randn(3, 4, 3, 3)
    dims = dict.fromkeys((0, 2, 3), Dim.DYNAMIC)
    check(function, (randn(2, 4, 9, 8),), (randn(3, 4, 7, 13),), (randn(1, 4, 10, 10),), dynamic=[dims])


def test_an_integer_input():
    model = check(lambda x, n: x.repeat(n) * n, (randn(2), 3), (randn(2), 5), dynamic=[None, Dim.DYNAMIC])
    assert str(model.inputs[1]) == "inputs_1: int64[]"


def test_a_scale_that_may_leave_an_extent_as_it_is():
    def function(x):
        return torch.nn.functional.interpolate(x, scale_factor=1.1, mode="bilinear")

    cases = [(randn(1, 1, *extents),) for extents in [(20, 20), (8, 8), (8, 30)]]
    check(function, *cases, dynamic=[{2: Dim.DYNAMIC, 3: Dim.DYNAMIC}])


def test_sizes_from_data():
    def function(x, count):
        n = count.item()
        torch._check(n >= 0)
        torch._check(n <= 4)
        positive = x[x > 0]
        return x[:n], torch.ones(n, 2), positive.exp().sum(), positive.shape[0], positive[:, None] * positive

    cases = [(randn(6), torch.tensor(2)), (-torch.ones(6), torch.tensor(0))]
    model = check(function, *cases)
    with pytest.raises(ValueError, match="<= 4"):
        model(randn(6), torch.tensor(5))


def test_numbers_from_data():
    def function(x, whole, real, truth):
        return x * whole.item() + real.item(), whole.item() // 2, real.item() * 2, truth.item(), x[whole.item()]

    check(function, *[(randn(4), *map(torch.tensor, numbers)) for numbers in [(3, 0.1, True), (-3, -2.0, False)]])


def test_an_assertion_on_data():
    def function(x):
        torch._assert_async((x > 0).all(), "must be {positive}")
        return x.log()

    model = check(function, (torch.ones(2),))
    with pytest.raises(ValueError, match=r"must be .positive"):
        model(-torch.ones(2))
