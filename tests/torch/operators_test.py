import functools
import math

import kiln
import pytest
import torch
from kiln.torch._convert import BUILT_IN
from torch.utils._pytree import tree_leaves

from tests.torch.checks import assert_same, export
from tests.torch.operator_cases import FAMILIES, INPUTS


def put(x, index, value):
    copy = x.clone()
    copy[index] = value
    return copy


def evaluate(case, inputs):
    functional = torch.nn.functional
    names = {
        "torch": torch,
        "F": functional,
        "math": math,
        "put": put,
        "attend": functional.scaled_dot_product_attention,
    }
    return tree_leaves(eval(case, names | dict(zip(INPUTS, inputs, strict=True))))


@functools.cache
def results_of(family):
    cases = FAMILIES[family]
    program = export(lambda *inputs: [evaluate(case, inputs) for case in cases], *INPUTS.values())
    results = program.call_spec.out_spec.unflatten(kiln.compile(program)(*INPUTS.values()))
    return dict(zip(cases, results, strict=True))


@pytest.mark.parametrize(("family", "case"), [(family, case) for family in FAMILIES for case in FAMILIES[family]])
def test_matches_eager(family, case):
    assert_same(results_of(family)[case], evaluate(case, INPUTS.values()))


def core_operators():
    for name in torch._C._dispatch_get_all_op_names():
        if name.startswith("aten::"):
            packet, _, overload = name.removeprefix("aten::").partition(".")
            operator = getattr(getattr(torch.ops.aten, packet), overload or "default")
            if torch.Tag.core in operator.tags:
                yield operator


def test_covers_core_aten():
    decomposed = torch.export.default_decompositions()
    missing = {str(it) for it in core_operators() if it not in decomposed and "backward" not in str(it)} - set(BUILT_IN)
    random = {"aten.rand.default", "aten.randn.default", "aten.randperm.default"}
    complex_numbers = {"aten._fft_c2r.default", "aten._fft_r2c.default"}
    made_functional = {"aten._native_batch_norm_legit.default", "aten.atan2.out", "aten.resize_.default"}
    assert missing == random | complex_numbers | made_functional | {"aten.sym_storage_offset.default"}


def test_every_converter_is_of_an_operator():
    for name in BUILT_IN:
        if name.startswith(("aten.", "prims.")):
            assert str(functools.reduce(getattr, name.split("."), torch.ops)) == name
