"""Inputs, outputs, parameters, converters and refusals."""

import kiln
import numpy as np
import pytest
import torch
from kiln.script import R
from kiln.torch import from_exported_program, parameters_of
from torch import nn

from tests.torch.checks import assert_same, check, export


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(8, 8), nn.Linear(8, 8, bias=False)
        self.second.weight = self.first.weight
        self.register_buffer("shift", torch.randn(8), persistent=False)
        self.plain = torch.randn(8)

    def forward(self, x):
        return self.second(self.first(x) + self.shift) * self.plain


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(2, 2))

    def forward(self, x):
        before = self.total * 1
        self.total += x
        return before


@torch.library.custom_op("kiln_test::shift", mutates_args=())
def shift(x: torch.Tensor, amount: float = 2.0) -> torch.Tensor:
    return x + amount


shift.register_fake(lambda x, amount=2.0: torch.empty_like(x))


def test_flattens_inputs_and_outputs_and_leaves_out_what_is_fixed():
    class Nested(nn.Module):
        def forward(self, pair, factor, mode, *, extra):
            return {"sum": pair[0] + pair[1] * factor, "rest": [None, 3, 0.5, True, extra["x"], pair[0]]}

    a, b, c = torch.randn(3, 2)
    arguments = ((a, b), 2.5, "fast"), {"extra": {"x": c, "y": None}}
    model = kiln.compile(torch.export.export(Nested(), *arguments))
    assert [info.name for info in model.inputs] == ["pair_0", "pair_1", "extra_x"]
    assert_same(model(a, b, c), Nested()(*arguments[0], **arguments[1]))


def test_takes_any_strides_and_gives_tensors_of_the_same_library():
    model = check(lambda x: x + 1, (torch.randn(2, 3),), (torch.randn(3, 2).t(),), (torch.randn(3).expand(2, 3),))
    assert isinstance(model(torch.zeros(2, 3)), torch.Tensor)
    assert isinstance(model(np.zeros((2, 3), "float32")), np.ndarray)


def test_stores_tied_weights_once():
    module, x = Tied(), torch.randn(2, 8)
    imported = from_exported_program(torch.export.export(module, (x,)))
    constants = [it.outputs[0].shape for it in imported["main"].bindings if it.op == "const"]
    assert constants.count((8, 8)) == 1
    assert_same(kiln.compile(imported)(x), module(x))


def test_keeps_parameters_as_inputs():
    module, other, x = Tied(), Tied(), torch.randn(2, 8)
    other.plain = module.plain
    program = torch.export.export(module, (x,))
    model = kiln.compile(from_exported_program(program, keep_params_as_input=True))
    parameters = parameters_of(program)
    assert list(parameters) == ["first.weight", "first.bias", "shift"]
    assert [info.name for info in model.inputs] == ["x", *parameters]
    assert_same(model(x, *parameters.values()), module(x))
    assert_same(model(x, **parameters_of(torch.export.export(other, (x,)))), other(x))


def test_weights_without_data_can_only_be_inputs():
    with torch.device("meta"):
        program = torch.export.export(nn.Linear(2, 3), (torch.empty(1, 2),))
    with pytest.raises(kiln.CompileError, match="`weight` has no data"):
        from_exported_program(program)
    assert len(from_exported_program(program, keep_params_as_input=True)["main"].params) == 3


def test_writes_an_input_in_place():
    def double(x):
        old = x + 0
        x[1:] *= 2
        return old

    ours, theirs = torch.ones(3, 2), torch.ones(3, 2)
    assert_same(kiln.compile(export(double, torch.ones(3, 2)))(ours), double(theirs))
    assert_same(ours, theirs)


def test_a_buffer_that_changes_must_be_an_input():
    x = torch.ones(2, 2)
    program = torch.export.export(Counter(), (x,))
    with pytest.raises(kiln.UnsupportedError, match=r"changes `total`.*keep_params_as_input"):
        from_exported_program(program)
    model, total = kiln.compile(from_exported_program(program, keep_params_as_input=True)), torch.zeros(2, 2)
    assert [model(x, total)[0, 0].item() for _ in range(3)] == [0, 1, 2]
    assert_same(total, x * 3)


def test_imports_saved_decomposed_and_strict_programs(tmp_path):
    module, x = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval(), torch.randn(2, 3, 8)
    program = torch.export.export(module, (x,), strict=True)
    torch.export.save(program.run_decompositions(), tmp_path / "model.pt2")
    assert_same(kiln.compile(program)(x), module(x))
    assert_same(kiln.compile(tmp_path / "model.pt2")(x), module(x))


@pytest.mark.parametrize("key", [shift, torch.ops.kiln_test.shift, "kiln_test::shift", "kiln_test.shift.default"])
def test_a_converter_gets_the_defaults(key):
    x = torch.randn(3)
    imported = from_exported_program(export(shift, x), converters={key: lambda call, x, amount: x + amount})
    assert_same(kiln.compile(imported)(x), x + 2)


def test_a_converter_replaces_a_decomposition_or_one_of_ours():
    program = export(lambda x: nn.functional.hardswish(x).relu(), torch.randn(3))
    converters = {"aten.hardswish": lambda call, x: R.exp(x), torch.ops.aten.relu.default: lambda call, x: R.tanh(x)}
    assert [it.op for it in from_exported_program(program, converters=converters)["main"].bindings] == ["exp", "tanh"]


@pytest.mark.parametrize(
    "wrong", [lambda x: x.astype("float64"), lambda x: R.sum(x), lambda x: R.concat([x, x]), lambda x: None]
)
def test_checks_what_a_converter_gives(wrong):
    with pytest.raises(kiln.CompileError, match=r"shift .*PyTorch gives float32\[3\], but its converter gave"):
        from_exported_program(export(shift, torch.randn(3)), converters={shift: lambda call, x, amount: wrong(x)})


def test_checks_a_converters_symbolic_shape_in_each_run():
    program = export(shift, torch.randn(3), dynamic=[{0: torch.export.Dim("n")}])
    imported = from_exported_program(program, converters={shift: lambda call, x, amount: R.concat([x, x])})
    with pytest.raises(ValueError, match="a converter gave axis 0 6 elements, not 3"):
        kiln.compile(imported)(torch.randn(3))


def test_refuses_a_converter_of_no_operator():
    with pytest.raises(ValueError, match=r"'aten\.gleu' is no operator"):
        from_exported_program(export(torch.relu, torch.randn(3)), converters={"aten.gleu": print})


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: shift(x.lgamma()) + torch.rand(3), "aten.lgamma.default, aten.rand.default, kiln_test.shift"),
        (lambda x: torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,)), "higher_order.cond .subgraphs"),
        (lambda x: nn.functional.dropout(x), r"checks.py.*call `eval\(\)`"),
        (lambda x: x.to(torch.complex64), "torch.complex64"),
        (lambda x: x[::2].as_strided((2,), (1,)), "gaps"),
        (lambda x: (x, "text"), "not 'text'"),
    ],
)
def test_says_what_is_unsupported(function, message):
    with pytest.raises(kiln.UnsupportedError, match=message):
        from_exported_program(export(function, torch.randn(3)))


@pytest.mark.parametrize("offsets", [[1, 3], [0, 5]])
def test_offsets_that_lose_an_index_are_an_error(offsets):
    indices, table = torch.arange(4), torch.randn(4, 2)
    model = check(nn.functional.embedding_bag, (indices, table, torch.tensor([0, 3])))
    with pytest.raises(IndexError, match=r"an offset|the bag of an index"):
        model(indices, table, torch.tensor(offsets))


def test_an_index_out_of_range_is_an_error():
    table = torch.randn(3, 2)
    model = check(nn.functional.embedding, (torch.tensor([2]), table))
    for index in (3, -1):
        with pytest.raises((IndexError, ValueError), match="embedding"):
            model(torch.tensor([index]), table)
