"""Quantised layers on each kind of dot product, with codes that would saturate a sum in 16 bits."""

import numpy as np
import onnx
import onnx.parser
import onnx.reference
import pytest

from tests.shipping.machines import MACHINES, Emulated, compile_and_run
from tools.kiln.testing import succeed

TARGETS = MACHINES | {
    "x86-64": Emulated("x86_64", "qemu64"),
    "x86-64-v2": Emulated("x86_64", "Nehalem"),
    "x86-64-v3": Emulated("x86_64", "max"),
    "aarch64 -mattr=+dotprod": Emulated("aarch64", "max"),
    "aarch64 -mattr=+dotprod,+i8mm": Emulated("aarch64", "max"),
}

GRAPH = """<ir_version: 9, opset_import: ["": 20]>
g (CODE[1, 16, 7, 9] x, CODE[2, 13, 24] a, int8[24, 5] b, CODE zero, CODE[1, 48, 15, 18] image)
    => (int32[1, 19, 7, 9] dense, int32[1, 16, 5, 7] deep, int32[2, 13, 21] product, int32[2, 13, 5] open,
        int32[2, 13, 21] skewed, int32[2, 13, 21] batched, CODE[1, 19, 7, 9] codes,
        int32[1, 40, 15, 18] wide) {
    wide = ConvInteger<pads = [1, 0, 1, 2]>(image, many, known_zero)
    dense = ConvInteger<pads = [1, 1, 1, 1]>(x, filters, known_zero)
    deep = ConvInteger<group = 16>(x, taps, zero)
    product = MatMulInteger(a, matrix, zero)
    open = MatMulInteger(a, b)
    skewed = MatMulInteger(a, matrix, known_zero, matrix_zero)
    batched = MatMulInteger(a, matrices, known_zero)
    real = DequantizeLinear(x, step, known_zero)
    weights = DequantizeLinear<axis = 0>(filters, steps)
    sums = Conv<pads = [1, 1, 1, 1]>(real, weights)
    codes = QuantizeLinear(sums, coarse, known_zero)
}"""


def write(folder, dtype):
    """The scales are powers of two, so that floats would give the same codes."""
    random = np.random.default_rng(0)

    def codes(kind, *shape):
        limits = np.iinfo(kind)
        return random.choice([limits.min, limits.max, limits.max, limits.max - 77], shape).astype(kind)

    model = onnx.parser.parse_model(GRAPH.replace("CODE", dtype))
    weights = {
        "filters": codes("int8", 19, 16, 3, 3),
        "many": codes("int8", 40, 48, 3, 3),
        "taps": codes("int8", 16, 1, 3, 3),
        "matrix": codes("int8", 24, 21),
        "matrices": codes("int8", 2, 24, 21),
        "matrix_zero": np.int8(-9),
        "known_zero": np.array(11, dtype),
        "step": np.float32(0.5),
        "steps": np.float32(2.0 ** random.integers(-3, 0, 19)),
        "coarse": np.float32(2048),
    }
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.array(value), name) for name, value in weights.items()
    )
    onnx.save(model, folder / "model.onnx")
    inputs = {
        "x": codes(dtype, 1, 16, 7, 9),
        "a": codes(dtype, 2, 13, 24),
        "b": codes("int8", 24, 5),
        "zero": np.array(3, dtype),
        "image": codes(dtype, 1, 48, 15, 18),
    }
    return folder / "model.onnx", inputs, onnx.reference.ReferenceEvaluator(model).run(None, inputs)


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize("target", TARGETS)
def test_sums_are_exact(tmp_path, target, dtype):
    model, inputs, expected = write(tmp_path, dtype)
    for got, want in zip(compile_and_run(model, inputs, target, TARGETS[target], tmp_path), expected, strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize(
    ("target", "instruction", "register"),
    [
        ("x86-64-v3", "vpmaddwd", "ymm"),
        ("x86-64-v4", "vpmaddwd", "zmm"),
        ("llvm -mcpu=alderlake", "vpdpbusd", "ymm"),
        ("llvm -mcpu=cascadelake", "vpdpbusd", "zmm"),
        ("aarch64 -mcpu=cortex-a76", "\tsdot", ".4s"),
        ("aarch64 -mcpu=neoverse-v1", "usdot", ".4s"),
    ],
)
def test_each_cpu_gets_its_instruction(tmp_path, target, instruction, register):
    succeed("compile", write(tmp_path, "uint8")[0], "--target", target, "-o", tmp_path / "m.so", "--dump-code", "asm")
    lines = (tmp_path / "m.so.asm").read_text().splitlines()
    assert any(instruction in line and register in line for line in lines)
    assert any("winograd" in line for line in lines) == (instruction == "vpmaddwd")
    assert not any("pmaddubsw" in line for line in lines)
