"""The types of 8 bits or fewer, and exact conversions, against ONNX's reference and ml_dtypes."""

import functools
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import helper, numpy_helper

from tests.onnx.harness import ints, kiln
from tests.onnx.many_nodes import ManyNodes, assert_same, code_of, refusal_of

FLOAT8 = [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e4m3fnuz, ml_dtypes.float8_e5m2, ml_dtypes.float8_e5m2fnuz]
FLOAT4, POWERS = ml_dtypes.float4_e2m1fn, ml_dtypes.float8_e8m0fnu
INTEGERS = [ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2, ml_dtypes.uint2]
NARROW = [*FLOAT8, FLOAT4, POWERS, *INTEGERS]

BOTH_WAYS = pytest.mark.parametrize("interpret", [False, True], ids=["compiled", "interpreted"])


def every(dtype: Any) -> np.ndarray:
    bits = (ml_dtypes.iinfo if dtype in INTEGERS else ml_dtypes.finfo)(dtype).bits
    return np.arange(1 << bits, dtype=np.uint8).view(dtype)


def some(dtype: Any, *shape: int) -> np.ndarray:
    return np.asarray(np.random.default_rng(shape).choice(every(dtype).view(np.uint8), shape)).view(dtype)


def magnitudes(dtype: Any) -> np.ndarray:
    """The numbers that are not negative, in order."""
    values = every(dtype).astype(np.float64)
    return np.unique(np.abs(values[np.isfinite(values)]))


def around(points: np.ndarray) -> np.ndarray:
    return np.concatenate([np.nextafter(points, -np.inf), points, np.nextafter(points, np.inf)])


@BOTH_WAYS
def test_every_element_widens(tmp_path: Path, interpret: bool) -> None:
    nodes = ManyNodes(tmp_path, opset=25)
    expected = {}
    for dtype in NARROW:
        x = nodes.input(every(dtype))
        for wide in [np.float32, np.float64, np.bool_] + ([np.int64, np.uint8] if dtype in INTEGERS else []):
            by_way_of = every(dtype).astype(np.int8 if dtype in INTEGERS else np.float32)
            expected[nodes.add("Cast", x, to=code_of(wide))] = by_way_of.astype(wide)
    assert_same(nodes.run(interpret=interpret), expected)


@BOTH_WAYS
def test_floats_round_at_every_tie(tmp_path: Path, interpret: bool) -> None:
    nodes = ManyNodes(tmp_path, opset=25)
    for dtype in [*FLOAT8, FLOAT4]:
        values = magnitudes(dtype)
        beyond = np.append(values, 2 * values[-1] - values[-2])
        points = np.concatenate([beyond, (beyond[1:] + beyond[:-1]) / 2, [1e-40, 1e30, np.inf]]).astype(np.float32)
        x = nodes.input(np.concatenate([around(points), -around(points), [np.nan]], dtype=np.float32))
        for saturate in (0, 1):
            nodes.add("Cast", x, to=code_of(dtype), saturate=saturate)
    assert_same(nodes.run(interpret=interpret), nodes.by_reference())


def test_other_sources_reach_narrow_types(tmp_path: Path, target: str) -> None:
    nodes = ManyNodes(tmp_path, opset=25)
    halves = nodes.input(np.arange(1 << 16, dtype=np.uint16).view(np.float16))
    counts = nodes.input(np.arange(-600, 600, dtype=np.int16))
    for dtype in FLOAT8:
        nodes.add("Cast", halves, to=code_of(dtype), saturate=0)
    for dtype in [FLOAT8[0], FLOAT4, *INTEGERS]:
        nodes.add("Cast", counts, to=code_of(dtype), saturate=0)
    nodes.add("Cast", np.arange(-9, 9, 0.25, np.float32), to=code_of(ml_dtypes.int4))
    nodes.add("Cast", every(FLOAT8[2]), to=code_of(FLOAT8[1]), saturate=0)
    nodes.add("Cast", every(ml_dtypes.int2), to=code_of(ml_dtypes.int4))
    assert_same(nodes.run(target=target), nodes.by_reference())


@BOTH_WAYS
def test_nothing_rounds_twice(tmp_path: Path, interpret: bool) -> None:
    """Each number lies so near to a tie that a float32, or for an integer a float64, would round it to the tie."""
    nodes = ManyNodes(tmp_path, opset=25)
    expected = {}
    for dtype in [*FLOAT8, FLOAT4]:
        values = magnitudes(dtype)
        ties = (values[1:] + values[:-1]) / 2
        x = np.stack([np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
        expected[nodes.add("Cast", x, to=code_of(dtype))] = np.stack([values[:-1], values[1:]]).astype(dtype)
    low, high = 1 << 60, (1 << 60) + (1 << 53)
    tie = (low + high) // 2
    for long, sign in ((np.int64, 1), (np.int64, -1), (np.uint64, 8)):
        x = np.array([sign * (tie - 1), sign * tie, sign * (tie + 1)], long)
        rounded = np.array([sign * low, sign * low, sign * high], np.float32).astype(ml_dtypes.bfloat16)
        expected[nodes.add("Cast", x, to=code_of(ml_dtypes.bfloat16))] = rounded
    expected[nodes.add("Cast", ints(low, low + 1), to=code_of(POWERS))] = np.float32([low, 2 * low]).astype(POWERS)
    assert_same(nodes.run(interpret=interpret), expected)


@BOTH_WAYS
def test_powers_of_two(tmp_path: Path, interpret: bool) -> None:
    nodes = ManyNodes(tmp_path, opset=25)
    powers = magnitudes(POWERS)[2:-1]
    x = nodes.input(around(np.concatenate([powers, powers * 1.5]).astype(np.float32)))
    for mode in ("up", "down", "nearest"):
        for saturate in (0, 1):
            nodes.add("Cast", x, to=code_of(POWERS), round_mode=mode, saturate=saturate)
    expected = nodes.by_reference()

    # At the ends of the range the reference departs from the table in the standard.
    ends = np.float32([0, 2**-130, 2**-127, 2**127, 1.25 * 2**127, np.inf, np.nan])
    expected[nodes.add("Cast", ends, to=code_of(POWERS))] = np.uint8([0, 0, 0, 254, 254, 254, 255]).view(POWERS)
    strict = nodes.add("Cast", ends, to=code_of(POWERS), saturate=0, round_mode="nearest")
    expected[strict] = np.uint8([255, 255, 0, 254, 255, 255, 255]).view(POWERS)
    assert_same(nodes.run(interpret=interpret), expected)


@pytest.mark.parametrize("constant", [False, True], ids=["inputs", "constants"])
@pytest.mark.parametrize("dtype", [FLOAT8[0], FLOAT4, ml_dtypes.int4, ml_dtypes.uint2])
def test_movement(tmp_path: Path, dtype: Any, constant: bool) -> None:
    nodes = ManyNodes(tmp_path, opset=25, constant=constant)
    x = nodes.weight(some(dtype, 3, 7, 5)) if constant else nodes.input(some(dtype, 3, 7, 5), symbolic_axis=0)
    one = every(dtype)[3:4]
    nodes.add("Identity", x)
    nodes.add("Identity", one.reshape(()))
    nodes.add("Identity", some(dtype, 0, 3))
    nodes.add("Flatten", nodes.add("Transpose", x, perm=[2, 0, 1]))
    nodes.add("Reshape", x, nodes.weight(ints(-1, 5)))
    nodes.add("Pad", x, nodes.weight(ints(0, 1, 2, 0, 1, 0)))
    nodes.add("Pad", x, nodes.weight(ints(1, 0, 2, 0, 1, 0)), one.reshape(()))
    nodes.add("Pad", x, nodes.weight(ints(0, 2, 0, 0, 1, 3)), mode="reflect")
    nodes.add("ConstantOfShape", nodes.step("Shape", x), value=numpy_helper.from_array(one))
    nodes.add("Constant", value=numpy_helper.from_array(some(dtype, 5)))
    nodes.add("Transpose", nodes.input(some(dtype, 301, 299)))
    expected = nodes.by_reference()
    assert_same(nodes.run(), expected)
    assert_same(nodes.run(interpret=True), expected)


@BOTH_WAYS
@pytest.mark.parametrize("dtype", [FLOAT8[2], ml_dtypes.int4])
def test_control_flow_and_caches(tmp_path: Path, dtype: Any, interpret: bool) -> None:
    def graph(text: str) -> onnx.GraphProto:
        return onnx.parser.parse_graph(text.replace("T[", onnx.TensorProto.DataType.Name(code_of(dtype)).lower() + "["))

    nodes = ManyNodes(tmp_path, opset=25)
    square = some(dtype, 3, 3)
    x = nodes.input(square)
    branches = {
        "then_branch": graph(f"a () => (T[3, 3] turned) {{ turned = Transpose({x}) }}"),
        "else_branch": graph(f"b () => (T[3, 3] same) {{ same = Identity({x}) }}"),
    }
    body = graph("""body (int64 i, bool go, T[3, 3] old) => (bool go_on, T[3, 3] new, T[3, 3] seen)
        { go_on = Identity(go)  new = Transpose(old)  seen = Identity(old) }""")
    expected = {nodes.add("If", np.array(True), **branches): square.T}
    expected[nodes.add("Loop", np.array(3), None, x, body=body)] = square.T
    nodes.graph.node[-1].output.append("stack")
    nodes.output("stack")
    expected["stack"] = np.stack([square, square.T, square])
    cache, update = some(dtype, 1, 5, 3), some(dtype, 1, 2, 3)
    expected[nodes.add("TensorScatter", cache, update, ints(3))] = np.concatenate([cache[:, :3], update], axis=1)
    assert_same(nodes.run(interpret=interpret), expected)


def test_weights_in_every_place(tmp_path: Path) -> None:
    nodes = ManyNodes(tmp_path, opset=25)
    nodes.input(ints(0))
    expected = {}
    for dtype in NARROW:
        weight = some(dtype, 3, 3)
        raw = numpy_helper.from_array(weight)
        listed = onnx.TensorProto(name=weight.dtype.name, data_type=raw.data_type, dims=raw.dims)
        listed.int32_data.extend(raw.raw_data)
        nodes.graph.initializer.append(listed)
        for name in (listed.name, nodes.weight(weight)):
            expected[nodes.add("Identity", name)] = weight
    assert_same(nodes.run(), expected)
    assert_same(nodes.run(save_as_external_data=True, size_threshold=0, location="weights.bin"), expected)


def test_numpy_files(tmp_path: Path) -> None:
    nodes = ManyNodes(tmp_path, opset=25)
    results = [nodes.add("Transpose", some(dtype, 3, 5)) for dtype in NARROW]
    onnx.save(nodes.model(), tmp_path / "model.onnx")
    np.savez(tmp_path / "in.npz", allow_pickle=False, **nodes.feeds)
    kiln("run", tmp_path / "model.onnx", "--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as saved:
        assert_same(
            {name: saved[name].view(dtype) for name, dtype in zip(results, NARROW, strict=True)}, nodes.by_reference()
        )


def test_special_values_are_found(tmp_path: Path) -> None:
    nodes = ManyNodes(tmp_path)
    for dtype in FLOAT8:
        nodes.add("IsNaN", every(dtype))
        nodes.add("IsInf", every(dtype), detect_negative=0)
    assert_same(nodes.run(), nodes.by_reference())


@BOTH_WAYS
def test_bit_casts_keep_every_bit(tmp_path: Path, interpret: bool) -> None:
    nodes = ManyNodes(tmp_path, opset=26)
    signalling = np.uint32([0x7F800001, 0xFFA00000, 0x7FC12345, 0x80000000, 1])
    halves = np.arange(0x7BF0, 0x8010, dtype=np.uint16)
    expected = {}
    for x, dtype in [
        (signalling, np.float32),
        (halves, np.float16),
        (halves, ml_dtypes.bfloat16),
        (np.uint64([0x7FF0000000000001]), np.float64),
        (np.arange(256, dtype=np.uint8), FLOAT8[2]),
        (every(ml_dtypes.int4), FLOAT4),
        (every(ml_dtypes.int2), ml_dtypes.uint2),
        (np.uint8([0, 1]), np.bool_),
    ]:
        there = nodes.add("BitCast", x, to=code_of(dtype))
        expected |= {there: x.view(dtype), nodes.add("BitCast", there, to=code_of(x.dtype)): x}
    for name, got in nodes.run(interpret=interpret).items():
        assert (got.dtype, got.tobytes()) == (expected[name].dtype, expected[name].tobytes()), name


def test_refusals(tmp_path: Path) -> None:
    refusal = functools.partial(refusal_of, tmp_path, opset=26)
    int4 = every(ml_dtypes.int4)
    assert "int4 and uint8 differ in width" in refusal("BitCast", int4, to=code_of(np.uint8))
    assert "cannot be int4" in refusal("Add", int4, int4)
    short = helper.make_tensor("short", onnx.TensorProto.INT4, [4], [1, 2, 3, 4])
    short.dims[0] = 5
    assert "the packed elements of int4[5]" in refusal("Constant", value=short)
