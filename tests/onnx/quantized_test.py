"""The quantised operators, against ONNX Runtime where it has them, and else against ONNX's reference."""

import functools
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import pytest

from tests.onnx.harness import RefusedError, floats, ints
from tests.onnx.many_nodes import MICROSOFT, ManyNodes, Operand, assert_near, assert_same, code_of, refusal_of

U8, I8 = np.uint8, np.int8


@pytest.fixture(params=[False, True], ids=["inputs", "constants"])
def nodes(request: pytest.FixtureRequest, tmp_path: Path) -> ManyNodes:
    return ManyNodes(tmp_path, constant=request.param)


def codes(dtype: Any, *shape: int) -> np.ndarray:
    limits = ml_dtypes.iinfo(dtype)
    return np.asarray(np.random.default_rng(shape).integers(limits.min, limits.max + 1, shape)).astype(dtype)


def scales(size: float, *shape: int) -> np.ndarray:
    return np.asarray(np.random.default_rng(shape).uniform(size / 2, size * 2, shape), np.float32)


def per_tensor(scale: float, zero_point: int, dtype: Any) -> list[np.ndarray]:
    return [np.array(scale, np.float32), np.array(zero_point, dtype)]


def test_quantize_and_dequantize(nodes: ManyNodes) -> None:
    nodes.opset = 25
    x = nodes.input(floats(3, 10, 8, scale=20), symbolic_axis=0)
    for dtype, shape, attributes in [
        (I8, (), {}),
        (np.uint16, (10,), {}),
        (ml_dtypes.int4, (8,), {"axis": -1}),
        (ml_dtypes.uint4, (3, 10, 2), {"axis": 2, "block_size": 4}),
        (ml_dtypes.int2, (3, 4, 8), {"block_size": 3}),
        (U8, (2, 10, 8), {"axis": 0, "block_size": 2}),
    ]:
        parameters = scales(2, *shape), codes(dtype, *shape)
        nodes.add(
            "DequantizeLinear", nodes.add("QuantizeLinear", x, *parameters, **attributes), *parameters, **attributes
        )
    half = code_of(np.float16)
    for dtype in (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2fnuz, ml_dtypes.float4_e2m1fn):
        for saturate in (0, 1):
            q = nodes.step("QuantizeLinear", x, scales(0.1, 10), output_dtype=code_of(dtype), saturate=saturate)
            nodes.add("DequantizeLinear", q, scales(0.1, 10), output_dtype=half)
    nodes.add("QuantizeLinear", x, scales(0.01), precision=half, output_dtype=code_of(np.int16))
    nodes.add("QuantizeLinear", np.arange(-300, 300, dtype=np.float32), *per_tensor(2, -3, I8))
    nodes.add("DequantizeLinear", codes(np.int32, 9), scales(1))
    powers = scales(1, 2, 3).astype(ml_dtypes.float8_e8m0fnu)
    mx = floats(2, 96).astype(ml_dtypes.float4_e2m1fn)
    nodes.add("DequantizeLinear", mx, powers, block_size=32, output_dtype=code_of(np.float32))
    assert_same(nodes.run(), nodes.by_reference())


def test_dynamic_quantization(tmp_path: Path) -> None:
    nodes = ManyNodes(tmp_path)
    for x in (floats(5, 67), np.abs(floats(9)), -np.abs(floats(9)), np.zeros(3, np.float32), floats()):
        result = nodes.add("DynamicQuantizeLinear", nodes.input(x, symbolic_axis=0))
        nodes.graph.node[-1].output.extend([f"{result}_scale", f"{result}_zero_point"])
        nodes.output(*nodes.graph.node[-1].output[1:])
    assert_same(nodes.run(), nodes.by_onnx_runtime())


def test_integer_matmuls(nodes: ManyNodes, target: str) -> None:
    a = nodes.input(codes(U8, 2, 7, 67), symbolic_axis=1)
    nodes.add("MatMulInteger", a, codes(I8, 67, 35))
    nodes.add("MatMulInteger", a, codes(U8, 67, 35), codes(U8), codes(U8, 35))
    nodes.add("MatMulInteger", a, codes(I8, 2, 67, 5), codes(U8, 2, 7, 1), codes(I8, 2, 1, 5))
    nodes.add("MatMulInteger", a, codes(I8, 67), None, codes(I8))
    nodes.add("MatMulInteger", nodes.input(codes(I8, 3, 0)), codes(I8, 0, 4), codes(I8))
    expected = nodes.by_reference()
    square, rows = codes(I8, 5, 5), codes(I8, 5)
    expected[nodes.add("MatMulInteger", square, square, rows)] = (np.int32(square) - rows[:, None]) @ square
    assert_same(nodes.run(target=target), expected)


def test_quantized_matmuls(nodes: ManyNodes) -> None:
    for dtype, zero_point in ((U8, 131), (I8, -3)):
        a = [nodes.input(codes(dtype, 2, 7, 67), symbolic_axis=1), *per_tensor(0.02, zero_point, dtype)]
        y = per_tensor(0.3, zero_point, dtype)
        nodes.add("QLinearMatMul", *a, codes(dtype, 67, 35), *per_tensor(0.01, zero_point, dtype), *y)
        nodes.add("QLinearMatMul", *a, codes(dtype, 67, 35), scales(0.01, 35), codes(dtype, 35), *y)
    assert_same(nodes.run(), nodes.by_onnx_runtime())


def test_matmul_of_float8(nodes: ManyNodes) -> None:
    dtype = ml_dtypes.float8_e4m3fn
    a, b = (np.round(floats(*shape, scale=3)).astype(dtype) for shape in ((4, 9), (9, 5)))
    y = nodes.add(
        "QLinearMatMul",
        nodes.input(a),
        *per_tensor(0.5, 0, dtype),
        b,
        *per_tensor(2, 0, dtype),
        *per_tensor(4, 0, dtype),
    )
    assert_same(nodes.run(), {y: (a.astype(np.float32) @ b.astype(np.float32) / 4).astype(dtype)})


def test_convolutions(nodes: ManyNodes, target: str) -> None:
    x = nodes.input(codes(U8, 2, 6, 9, 11), symbolic_axis=0)
    given, wanted = per_tensor(0.02, 120, U8), per_tensor(0.2, 101, U8)
    nodes.add("ConvInteger", x, codes(U8, 19, 6, 3, 3), given[1], codes(U8), pads=[1, 2, 1, 0], strides=[1, 2])
    nodes.add("ConvInteger", x, codes(U8, 6, 1, 3, 3), group=6, auto_pad="SAME_LOWER")
    for shape, attributes in [
        ((19, 6, 3, 3), {"pads": [1, 1, 1, 1]}),
        ((6, 1, 3, 3), {"group": 6, "auto_pad": "SAME_UPPER", "strides": [2, 2]}),
        ((4, 3, 2, 2), {"group": 2, "dilations": [2, 1]}),
    ]:
        weights = codes(I8, *shape) // 2, scales(0.02, shape[0]), np.zeros(shape[0], I8)
        nodes.add("QLinearConv", x, *given, *weights, *wanted, np.int32(codes(np.int16, shape[0])), **attributes)
    weights = codes(U8, 5, 11, 3, 2), *per_tensor(0.01, 127, U8)
    nodes.add(
        "QLinearConv",
        x,
        *given,
        *weights,
        *wanted,
        channels_last=1,
        auto_pad="SAME_UPPER",
        strides=[2, 2],
        domain=MICROSOFT,
    )
    assert_same(nodes.run(target=target), nodes.by_onnx_runtime())


def test_a_zero_point_for_each_filter(nodes: ManyNodes) -> None:
    x, weights, zero_points = codes(I8, 1, 2, 9), codes(I8, 2, 2, 3), codes(I8, 2)
    plain = ManyNodes(nodes.folder)
    expected = plain.add("Conv", np.float32(x), np.float32(weights) - zero_points[:, None, None])
    y = nodes.add("ConvInteger", nodes.input(x), weights, None, zero_points)
    assert_same(nodes.run(), {y: np.int32(plain.by_onnx_runtime()[expected])})


def test_products_of_onnx_runtime(nodes: ManyNodes) -> None:
    def add(op_type: str, *operands: Operand, **attributes: Any) -> None:
        nodes.add(op_type, *operands, domain=MICROSOFT, **attributes)

    x, a = nodes.input(floats(2, 7, 67), symbolic_axis=1), nodes.input(codes(U8, 7, 67), symbolic_axis=0)
    signed, unsigned, bias = codes(I8, 67, 35) // 2, codes(U8, 67, 35), floats(35)
    add("DynamicQuantizeMatMul", x, signed, scales(0.01))
    add("DynamicQuantizeMatMul", x, unsigned, scales(0.01, 35), codes(U8, 35), bias)
    add("MatMulIntegerToFloat", a, signed, scales(0.1), scales(0.01))
    add("MatMulIntegerToFloat", a, unsigned, scales(0.1), scales(0.01, 35), codes(U8), codes(U8, 35), bias)
    given = per_tensor(0.02, 120, U8)
    add("QGemm", a, *given, signed, *per_tensor(0.01, 0, I8), alpha=0.5)
    columns, offsets = (scales(0.01, 35), codes(U8, 35)), np.int32(codes(np.int16, 35))
    add("QGemm", a, *given, unsigned.T, *columns, offsets, *per_tensor(0.3, 99, U8), transB=1)
    add("QGemm", nodes.input(codes(U8, 67, 3)), *given, unsigned, *columns, offsets, transA=1)
    add(
        "DequantizeLinear",
        nodes.step("QuantizeLinear", x, scales(1e-4, 7), codes(np.int16, 7), axis=1, domain=MICROSOFT),
        scales(0.1),
    )
    assert_near(nodes.run(), nodes.by_onnx_runtime())


@pytest.mark.parametrize("dtype", [U8, I8])
def test_layers_of_onnx_runtime(nodes: ManyNodes, dtype: Any) -> None:
    def add(op_type: str, *operands: Operand, **attributes: Any) -> None:
        nodes.add(op_type, *operands, domain=MICROSOFT, **attributes)

    middle = 128 if dtype == U8 else 0
    x = [nodes.input(codes(dtype, 2, 5, 9, 11), symbolic_axis=0), *per_tensor(0.0313, middle - 9, dtype)]
    row = [codes(dtype, 11), *per_tensor(0.0171, middle + 4, dtype)]
    y, unit = per_tensor(0.0437, middle + 7, dtype), per_tensor(1 / 256, middle - 128, dtype)
    add("QLinearAdd", *x, *row, *y)
    add("QLinearMul", *x, *row, *y)
    add("QLinearWhere", floats(9, 1) > 0, *x, *row, *y)
    add("QLinearSigmoid", *x, *unit)
    add("QLinearLeakyRelu", *x, *y, alpha=0.2)
    add("QLinearSoftmax", *x, *unit, axis=1, opset=13)
    add("QLinearSoftmax", *x, *unit, axis=2, opset=11)
    add("QLinearConcat", *y, *x, x[0], *y, axis=-3)
    for channels_last in (0, 1):
        add("QLinearGlobalAveragePool", *x, *y, channels_last=channels_last)
        add(
            "QLinearAveragePool",
            *x,
            *y,
            channels_last=channels_last,
            kernel_shape=[3, 2],
            pads=[1, 0, 1, 1],
            strides=[2, 1],
        )
    assert_near(nodes.run(), nodes.by_onnx_runtime())


def test_a_missing_zero_point_is_zero(tmp_path: Path) -> None:
    """ONNX Runtime's schemas allow this, but it cannot load such a model."""

    def sum_with(zero_point: np.ndarray | None) -> ManyNodes:
        nodes = ManyNodes(tmp_path)
        a, b = (codes(I8, 5, 9), scales(0.1), zero_point), (codes(I8, 9), scales(0.13), zero_point)
        nodes.add("QLinearAdd", *a, *b, scales(0.17), zero_point, domain=MICROSOFT)
        return nodes

    assert_near(sum_with(None).run(), sum_with(np.array(0, I8)).by_onnx_runtime())


def add_matmul_n_bits(
    nodes: ManyNodes, a: np.ndarray, columns: int, bits: int, block_size: int, *rest: Operand
) -> None:
    depth = a.shape[-1]
    blocks = -(-depth // block_size)
    weights = codes(U8, columns, blocks, block_size * bits // 8), scales(0.1, columns, blocks).astype(a.dtype)
    x = nodes.input(a, symbolic_axis=1 if a.ndim == 3 else None)
    nodes.add("MatMulNBits", x, *weights, *rest, K=depth, N=columns, bits=bits, block_size=block_size, domain=MICROSOFT)


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_matmul_n_bits(nodes: ManyNodes, bits: int) -> None:
    add_matmul_n_bits(nodes, floats(1, 64), 70, bits, 32)
    add_matmul_n_bits(nodes, floats(2, 7, 75), 19, bits, 16, codes(U8, 19, -(-5 * bits // 8)), None, floats(19))
    half = np.float16 if bits > 2 else np.float32  # ONNX Runtime has no kernel for the rest.
    add_matmul_n_bits(nodes, floats(3, 48).astype(half), 5, bits, 16, codes(U8, 5 * -(-3 * bits // 8)))
    add_matmul_n_bits(nodes, floats(20), 1, bits, 32)
    if bits == 4:
        add_matmul_n_bits(nodes, floats(3, 48), 5, bits, 16, scales(6, 5, 3))
        add_matmul_n_bits(nodes, floats(3, 48), 5, bits, 16, scales(6, 5, 3), np.arange(48, dtype=np.int32) % 3)
    assert_near(nodes.run(), nodes.by_onnx_runtime())


def test_gather_block_quantized(nodes: ManyNodes) -> None:
    def add(data: np.ndarray, *parameters: np.ndarray, **attributes: int) -> None:
        weights = nodes.weight(data), indices, *map(nodes.weight, parameters)
        nodes.add("GatherBlockQuantized", *weights, block_size=16, domain=MICROSOFT, **attributes)

    indices = nodes.input(ints(3, 0, -1, 19, 17, -20).reshape(2, 3), symbolic_axis=0)
    add(codes(ml_dtypes.int4, 20, 48), scales(0.1, 20, 3))
    add(codes(ml_dtypes.uint4, 20, 35), scales(0.1, 20, 3), codes(ml_dtypes.uint4, 20, 3))
    add(codes(ml_dtypes.int4, 20, 6), scales(0.1, 2, 6), codes(ml_dtypes.int4, 2, 6), quantize_axis=0)
    add(codes(ml_dtypes.uint4, 32, 20, 4), scales(0.1, 2, 20, 4), gather_axis=1, quantize_axis=0)
    add(codes(U8, 20, 24), scales(0.1, 20, 3).astype(np.float16))
    add(codes(U8, 20, 32), scales(0.1, 20, 4), codes(U8, 20, 2))
    add(codes(U8, 20, 40), scales(0.1, 20, 3), codes(U8, 20, 3), bits=8)
    assert_same(nodes.run(), nodes.by_onnx_runtime())
    nodes.feeds[indices] = ints(0, 20, 1).reshape(1, 3)
    with pytest.raises(RefusedError, match=r"GatherBlockQuantized_0.*index 20 is out of range"):
        nodes.run()


def test_packed_zero_points_mean_what_unpacked_ones_do(tmp_path: Path) -> None:
    """ONNX Runtime 1.26 ignores packed ones beside `g_idx`, and gathers as if their odd rows had no padding."""

    def unpacked(packed: np.ndarray, count: int) -> np.ndarray:
        return np.stack([packed & 15, packed >> 4], axis=-1).reshape(len(packed), -1)[:, :count]

    def cases(table: np.ndarray, zero_points: np.ndarray, of_matmul: np.ndarray) -> ManyNodes:
        nodes = ManyNodes(tmp_path, constant=True)
        add_matmul_n_bits(nodes, floats(3, 48), 5, 4, 16, of_matmul, np.arange(48, dtype=np.int32) % 3)
        operands = table, nodes.input(ints(4, 1, 0)), scales(0.1, 5, 3), zero_points
        nodes.add("GatherBlockQuantized", *operands, block_size=16, domain=MICROSOFT)
        return nodes

    table, packed, uint4 = codes(U8, 5, 24), codes(U8, 5, 2), ml_dtypes.uint4
    zero_points = unpacked(packed, 3)
    plain = cases(unpacked(table, 48).astype(uint4), zero_points.astype(uint4), zero_points.astype(np.float32))
    assert_near(cases(table, packed, packed).run(), plain.by_onnx_runtime())


def test_weights_stay_short(tmp_path: Path) -> None:
    nodes = ManyNodes(tmp_path, constant=True)
    add_matmul_n_bits(nodes, floats(1, 3, 1024), 1024, 4, 32, codes(U8, 1024, 16))
    nodes.add("MatMulInteger", nodes.input(codes(U8, 3, 1024)), codes(I8, 1024, 1024) // 2, codes(U8), np.array(0, I8))
    table = codes(ml_dtypes.int4, 1024, 1024), nodes.input(ints(5)), scales(1, 1024, 8)
    nodes.add("GatherBlockQuantized", *table, domain=MICROSOFT)
    assert_near(nodes.run(), nodes.by_onnx_runtime())
    assert (tmp_path / "model.so").stat().st_size < 1.1 * (tmp_path / "model.onnx").stat().st_size


def test_refusals(tmp_path: Path) -> None:
    refusal = functools.partial(refusal_of, tmp_path, opset=25)
    x, a, y = floats(2, 32), codes(U8, 2, 32), per_tensor(1, 0, U8)
    assert "but the zero point is uint8" in refusal("QuantizeLinear", x, *y, output_dtype=code_of(I8))
    assert "output_dtype cannot be float32" in refusal("QuantizeLinear", x, y[0], output_dtype=1)
    assert "must have the shape [2, 4]" in refusal("DequantizeLinear", a, scales(1, 2, 3), block_size=8)
    assert "`b_zero_point`" in refusal("MatMulInteger", a, a.T, y[1], codes(U8, 3))
    assert "with a float32 scale" in refusal("QLinearConcat", *y, a, y[0], axis=0, domain=MICROSOFT)
    sizes: dict[str, Any] = {"K": 32, "N": 3, "block_size": 16, "domain": MICROSOFT}
    assert "must have the shape [3, 2, 8]" in refusal("MatMulNBits", x, codes(U8, 3, 2, 7), scales(1, 6), **sizes)
    assert "the scales" in refusal("MatMulNBits", x, codes(U8, 3, 2, 8), scales(1, 5), **sizes)
    assert "the zero points" in refusal("MatMulNBits", x, codes(U8, 3, 2, 8), scales(1, 6), codes(U8, 6), **sizes)
    assert "only 2, 4 and 8" in refusal("MatMulNBits", x, codes(U8, 3, 2, 6), scales(1, 6), bits=3, **sizes)
