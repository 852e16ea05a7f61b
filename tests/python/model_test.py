import concurrent.futures
import gc
import pickle
import subprocess
import sys
import threading
import time

import kiln
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.python.models import dense, expected_dense, from_text, random

TOLERANCE = {"rtol": 1e-5, "atol": 1e-5}


@pytest.fixture(scope="module")
def model():
    return kiln.compile(dense())


def test_takes_inputs_by_position_or_name(model):
    x = random(5, 16)
    for y, best in [model(x), model(x=x), model.run([x]), model.run({"x": x})]:
        assert_allclose(y, expected_dense(x), **TOLERANCE)
        assert_array_equal(best, expected_dense(x).argmax(1))


def test_describes_itself(model):
    assert repr(model) == "<kiln.Model main(x: float32[n, 16]) -> (y: float32[n, 24], best: int64[n])>"
    assert model.inputs == (kiln.ValueInfo("x", "tensor", "float32", ("n", 16)),)


def test_results_outlive_later_runs_and_the_model():
    model = kiln.compile(dense())
    first, second = model(random(3, 16))[0], model(random(3, 16, seed=1))[0]
    del model
    gc.collect()
    assert_allclose(first, expected_dense(random(3, 16)), **TOLERANCE)
    assert first.flags.writeable
    assert not np.shares_memory(first, second)


def test_fills_the_callers_buffers(model):
    x, y = random(4, 16), np.empty((4, 24), np.float32)
    assert model.run([x], [y, None])[0] is y
    assert_allclose(y, expected_dense(x), **TOLERANCE)


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("y", [np.empty((24, 4), np.float32).T, read_only(np.empty((4, 24), np.float32)), [0.0]])
def test_refuses_a_buffer_that_it_cannot_write(model, y):
    with pytest.raises(ValueError, match="`y` is written in place"):
        model.run([random(4, 16)], [y, None])


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def misaligned(x):
    return np.frombuffer(b" " + x.tobytes(), np.float32, offset=1).reshape(x.shape)


@pytest.mark.parametrize(
    "disguise",
    [
        np.asfortranarray,
        lambda x: x[::-1].copy()[::-1],
        lambda x: x.astype(">f4"),
        lambda x: x.tolist(),
        misaligned,
        read_only,
        OnlyDLPack,
    ],
)
def test_takes_any_layout(model, disguise):
    assert_allclose(model(disguise(random(3, 16)))[0], expected_dense(random(3, 16)), **TOLERANCE)


def test_takes_broadcast_and_empty_arrays(model):
    x = np.broadcast_to(random(16), (3, 16))
    assert_allclose(model(x)[0], expected_dense(x), **TOLERANCE)
    assert model(np.empty((0, 16), np.float32))[0].shape == (0, 24)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda model: model(), TypeError, "input `x` is missing"),
        (lambda model: model(1, 2), TypeError, "but got 2"),
        (lambda model: model(z=1), TypeError, "no input `z`"),
        (lambda model: model(random(1, 16), x=1), TypeError, "given twice"),
        (lambda model: model(np.zeros((1, 16))), TypeError, "float64"),
        (lambda model: model(random(1, 17)), ValueError, "17"),
        (lambda model: model("text"), TypeError, "got str"),
        (lambda model: model(None), TypeError, "`x`"),
        (lambda model: model(np.array(["a"])), TypeError, "expected float32"),
        (lambda model: model["other"], KeyError, "it has main"),
    ],
)
def test_a_bad_call_names_its_cause(model, call, error, message):
    with pytest.raises(error, match=message):
        call(model)
    assert model(random(1, 16))[0].shape == (1, 24)


def test_a_bad_index_is_an_index_error_and_fractions_are_no_indices():
    model = kiln.compile(from_text("g (float[3] x, int64 i) => (float y) { y = Gather(x, i) }"))
    assert model([1, 2, 3], 2) == 3
    with pytest.raises(IndexError):
        model([1, 2, 3], 3)
    with pytest.raises(TypeError, match="fit int64"):
        model([1, 2, 3], 1.5)


@pytest.mark.parametrize("numbers", [[[2**32 + 5]], [np.array([2**32 + 5])]])
def test_numbers_never_wrap(numbers):
    model = kiln.compile(from_text("g (int32[1, 1] x) => (int32[1, 1] y) { y = Neg(x) }"))
    with pytest.raises(OverflowError, match="4294967301"):
        model(numbers)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("bfloat16", ml_dtypes.bfloat16), ("float8e4m3fn", ml_dtypes.float8_e4m3fn), ("int4", ml_dtypes.int4)],
)
def test_types_that_numpy_lacks(name, dtype):
    graph = f"g ({name}[1, 5] x) => ({name}[5, 1] y, float[1, 5] wide) {{ y = Transpose(x) wide = Cast<to = 1>(x) }}"
    x = np.array([[-3, 0, 1, 2, 7]]).astype(dtype)
    y, wide = kiln.compile(from_text(graph))(x)
    assert y.dtype == dtype
    assert_array_equal(y, x.T)
    assert_array_equal(wide, [[-3, 0, 1, 2, 7]])


def test_sequences_and_optionals():
    graph = """g (seq(float[?]) items, float[2] last, optional(float[2]) maybe) => (seq(float[?]) more, bool has) {
        more = SequenceInsert(items, last)
        has = OptionalHasElement(maybe)
    }"""
    model = kiln.compile(from_text(graph))
    more, has = model([random(1), random(3)], random(2))
    assert [item.tolist() for item in more] == [random(n).tolist() for n in (1, 3, 2)]
    assert not has
    assert model([], random(2), random(2))[1]


def test_state_is_written_in_place():
    model = kiln.compile(
        kiln.parse("""
@T.prim_func
def bump(S: T.Buffer((4,), "float32")):
    for i in range(4):
        S[i] += 1
@R.function
def main(s: R.State((4,), "float32")):
    R.call_tir_inplace(bump, (s,), [0], R.Tensor((4,), "float32"))
    return R.sum(s)
@R.function
def peek(s: R.Tensor((4,), "float32")):
    return R.max(s)
""")
    )
    state = np.zeros(4, np.float32)
    assert [model(state), model(state), model["peek"](state)] == [4, 8, 2]
    with pytest.raises(ValueError, match="written in place"):
        model(np.zeros(8, np.float32)[::2])


def test_threads_share_a_model(model):
    def check(rows):
        assert_allclose(model(random(rows, 16))[0], expected_dense(random(rows, 16)), **TOLERANCE)

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(check, list(range(1, 200)) * 4))


WAITER = """
@T.prim_func
def announce(S: T.Buffer((2,), "int32")):
    S[0] = 1
@R.function
def main(flags: R.State((2,), "int32")):
    R.call_tir_inplace(announce, (flags,), [0], R.Tensor((2,), "int32"))
    def step(i, going):
        return R.min(flags) == 0
    return R.loop(step, (R.const(True),), trip_count=5_000_000_000, conditional=True)
"""


def test_a_run_releases_the_gil():
    # The run raises one flag and waits for Python to raise the other, so it cannot have copied them either.
    model, flags = kiln.compile(kiln.parse(WAITER)), np.zeros(2, np.int32)

    def answer():
        while flags[0] == 0:
            time.sleep(0.001)
        flags[1] = 1

    threading.Thread(target=answer, daemon=True).start()
    assert not model(flags)


DAEMONS = """
import kiln, threading, time
graph = '''
@R.function
def main(x: R.Tensor((4,), "float32")):
    return R.call_dps_packed("wait", (x,), R.Tensor((4,), "float32"))
'''
model = kiln.compile(kiln.parse(graph), functions={"wait": lambda x, out: time.sleep(0)})
def serve():
    while True:
        model([1, 2, 3, 4])
for _ in range(4):
    threading.Thread(target=serve, daemon=True).start()
time.sleep(0.1)
"""


def test_the_interpreter_can_end_while_daemon_threads_run():
    assert [subprocess.run([sys.executable, "-c", DAEMONS], check=False).returncode for _ in range(3)] == [0, 0, 0]


def test_saves_loads_and_pickles(model, tmp_path):
    model.save(tmp_path / "model.so")
    loaded = kiln.load(tmp_path / "model.so", threads=1)
    kiln.compile(dense(seed=1)).save(tmp_path / "model.so")
    x = random(2, 16)
    assert_allclose(kiln.load(tmp_path / "model.so")(x)[0], expected_dense(x, seed=1), **TOLERANCE)
    for same in [loaded, pickle.loads(pickle.dumps(loaded))]:
        assert_array_equal(same(x)[0], model(x)[0])


def test_refuses_what_is_no_artifact(model, tmp_path):
    with pytest.raises(FileNotFoundError):
        kiln.load(tmp_path / "missing.so")
    (tmp_path / "text.so").write_text("hello" * 100)
    with pytest.raises(kiln.ArtifactError, match=r"text\.so"):
        kiln.load(tmp_path / "text.so")
    with pytest.raises(FileNotFoundError, match="nowhere/model"):
        model.save(tmp_path / "nowhere/model.so")
    with pytest.raises(ValueError, match=r"kiln\.export"):
        model.save(tmp_path / "model.tar")
