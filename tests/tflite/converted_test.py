"""Models as TensorFlow converts them, against LiteRT's reference kernels."""

import numpy as np
import pytest

from tests.bare_metal import checks, firmware
from tests.tflite.harness import assert_same, kiln, random_inputs, reference, run
from tests.tflite.keras_models import MODELS, convert

TINY = list(MODELS)[:4]


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("converted")
    return lambda name, dtype: (
        path if (path := folder / f"{name}_{dtype}.tflite").exists() else convert(name, dtype, path)
    )


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, dtype) for name in MODELS for dtype in ("float32", "int8") if (name, dtype) != ("recurrent", "int8")],
)
def test_on_this_cpu(tmp_path, converted, name, dtype):
    path = converted(name, dtype)
    kiln("compile", path, "-o", tmp_path / "model.so")
    seen = set()
    for seed in range(3):
        inputs = random_inputs(path, seed)
        got, expected = run(tmp_path / "model.so", inputs), reference(path, inputs)
        assert_same(got, expected)
        seen.add(b"".join(value.tobytes() for value in expected.values()))
        print(
            name, dtype, [(np.abs(got[key] * 1.0 - want).max(), np.abs(want).max()) for key, want in expected.items()]
        )
    assert len(seen) > 1, "the outputs do not depend on the input"


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("name", TINY)
def test_as_c(tmp_path, converted, name, dtype):
    path = converted(name, dtype)
    inputs = random_inputs(path)
    expected = reference(path, inputs)
    library = firmware.Library(path, tmp_path)
    assert library.arena_bytes <= 1.1 * checks.peak_of_live_tensors(path)
    for compiler in firmware.HOST_COMPILERS:
        assert_same(library.run_here(compiler, inputs, expected), expected)


@pytest.mark.parametrize("has_objects", [False, True])
@pytest.mark.parametrize("board", firmware.BOARDS, ids=str)
def test_keyword_spotting_on_a_board(tmp_path, converted, board, has_objects):
    checks.check_on_board(converted("keyword_spotting", "int8"), tmp_path, board, has_objects)
