"""Scripts through the command line, compiled and interpreted, against NumPy."""

import json
import pathlib
import subprocess
import textwrap

import numpy as np
import pytest

KILN = pathlib.Path("tools/kiln/kiln").absolute()
SAMPLES = pathlib.Path("tools/kiln/testdata").absolute()

MATMUL = """
n = I.dynamic("n")

@T.prim_func
def matmul(A: T.Buffer((n, 40), "float32"), B: T.Buffer((40, 50), "float32"), C: T.Buffer((n, 50), "float32")):
    for i, j in T.grid(n, 50):
        C[i, j] = 0
        for k in range(40):
            C[i, j] += A[i, k] * B[k, j]
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def kiln(*args):
    return subprocess.run([KILN, *map(str, args)], capture_output=True, text=True, check=False)


def succeed(*args):
    done = kiln(*args)
    assert done.returncode == 0, done.stderr
    return done.stdout


def fail(*args, exit_code=1):
    done = kiln(*args)
    assert (done.returncode, done.stdout) == (exit_code, ""), done.stderr
    assert done.stderr.startswith("error: ")
    return done.stderr


def save(text):
    pathlib.Path("kernel.py").write_text(textwrap.dedent(text))
    return "kernel.py"


def numbers(*shape, dtype=np.float32):
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(dtype)


def expect(script, inputs, outputs, *options):
    np.savez("in.npz", **inputs)
    for device in ["cpu", "interpreter"]:
        succeed("run", script, "-i", "in.npz", "-o", "out.npz", "--device", device, *options)
        actual = np.load("out.npz")
        assert list(actual) == list(outputs)
        for name, expected in outputs.items():
            np.testing.assert_allclose(actual[name], expected, rtol=1e-6, err_msg=device)


@pytest.mark.parametrize("rows", [0, 1, 13])
def test_a_kernel_as_tvm_prints_it(rows):
    x, w = numbers(rows, 96), numbers(96, 40)
    expect(SAMPLES / "dense_relu_full.py", {"X": x, "W": w}, {"Out": np.maximum(x @ w, 0)})


def test_a_kernel_with_sugar():
    x = numbers(12, 50)
    expect(SAMPLES / "row_norm_sugar.py", {"X": x}, {"Out": x / np.linalg.norm(x, axis=1, keepdims=True)})


def test_a_kernel_bound_to_gpu_threads():
    a = numbers(30, 70)
    expect(SAMPLES / "transpose_gpu_bound.py", {"A": a}, {"B": a.T})


def test_a_graph_that_calls_a_kernel():
    x, w, b = numbers(5, 16), numbers(24, 16), numbers(24)
    expect(SAMPLES / "graph_calls_kernel.py", {"x": x, "w": w, "b": b}, {"output_0": np.maximum(x @ w.T + b, 0) ** 2})


def test_plain_loops_get_a_register_tile():
    a, b = numbers(7, 40), numbers(40, 50)
    expect(save(MATMUL), {"A": a, "B": b}, {"C": a @ b})
    succeed("compile", "kernel.py", "--dump-code", "tir")
    scheduled = pathlib.Path("kernel.so.tir").read_text()
    assert "C_tile" in scheduled
    assert "T.vectorized" in scheduled
    assert "_start" not in scheduled


def test_a_kernel_is_given_packed_weights():
    w = numbers(40, 50)
    graph = f"""
    @R.function
    def main(x: R.Tensor((n, 40), "float32")):
        return R.call_tir(matmul, (x, R.const({w.tolist()}, "float32")), out_ty=R.Tensor((n, 50), "float32"))
    """
    x = numbers(3, 40)
    expect(save(MATMUL + textwrap.dedent(graph)), {"x": x}, {"output_0": x @ w})
    succeed("compile", "kernel.py", "--dump-code", "tir")
    assert "B_packed: T.Buffer" in pathlib.Path("kernel.so.tir").read_text()


def test_a_scheduled_kernel_is_left_alone():
    succeed("compile", save(MATMUL.replace("for k in range", "for k in T.unroll")), "--dump-code", "tir")
    assert "C_tile" not in pathlib.Path("kernel.so.tir").read_text()


def test_outputs_start_as_zeros_or_as_inputs():
    script = save("""
    @T.prim_func
    def update(A: T.Buffer((5,), "int32"), Even: T.Buffer((10,), "int32"), Total: T.Buffer((5,), "int32")):
        for i in range(5):
            Even[i * 2] = A[i]
            Total[i] += A[i]
    """)
    a, total = numbers(5, dtype=np.int32), np.arange(5, dtype=np.int32)
    expect(script, {"A": a, "Total": total}, {"Even": np.stack([a, 0 * a], 1).ravel(), "Total": total + a})


def test_a_size_that_no_input_has_is_an_input():
    script = save("""
    count = I.dynamic("count")

    @T.prim_func
    def ramp(Out: T.Buffer((count,), "float32"), step: T.Buffer((), "float32")):
        for i in range(count):
            Out[i] = T.Cast("float32", i) * step[()]
    """)
    expect(script, {"step": np.float32(-0.5), "count": np.int64(19)}, {"Out": np.arange(19) * -0.5})


def test_a_size_that_is_only_part_of_an_extent_is_an_input():
    script = save("""
        @T.prim_func
        def f(A: T.Buffer((n + 1,)), B: T.Buffer((n,)), n: T.int64):
            for i in range(n):
                B[i] = A[i + 1] - A[i]
    """)
    a = numbers(6)
    expect(script, {"A": a, "n": np.int64(5)}, {"B": np.diff(a)})
    np.savez("in.npz", A=a, n=np.int64(6))
    assert "input A" in fail("run", script, "-i", "in.npz")


@pytest.mark.parametrize(
    ("rows", "operator", "message"),
    [(3, "=", "the output B[3, 0] is never written"), (4, "+=", "line 7: B[0, 0] is read but never written")],
)
def test_the_interpreter_finds_an_output_that_a_called_kernel_does_not_write(rows, operator, message):
    script = save(f"""
        @I.ir_module
        class M:
            @T.prim_func
            def k(A: T.Buffer((4, 6)), B: T.Buffer((4, 6))):
                for i, j in T.grid({rows}, 6):
                    B[i, j] {operator} A[i, j]
            @R.function
            def main(x: R.Tensor((4, 6), "float32")):
                return R.call_tir(M.k, (x,), out_ty=R.Tensor((4, 6), "float32"))
    """)
    assert message in fail("run", script, "--device", "interpreter")


def test_each_lone_kernel_is_an_entry_and_main_is_first():
    kernel = """
    @T.prim_func
    def {}(A: T.Buffer((3,), "float32"), B: T.Buffer((3,), "float32")):
        for i in range(3):
            B[i] = A[i] * {}
    """
    script, a = save(kernel.format("twice", 2) + kernel.format("main", 3)), numbers(3)
    expect(script, {"A": a}, {"B": a * 3})
    expect(script, {"A": a}, {"B": a * 2}, "--entry", "twice")
    assert "it has main, twice" in fail("run", script, "--entry", "thrice", "--device", "interpreter")


def test_input_shapes_fix_or_bound_sizes():
    script = save(MATMUL)
    assert "float32[7, 50]" in succeed("inspect", script, "--input-shapes", "A:[7,40]")
    assert "float32[rows:1..9, 40]" in succeed("inspect", script, "--input-shapes", "A:[rows:1..9,-1]")
    assert "which cannot be [7, 41]" in fail("compile", script, "--input-shapes", "A:[7,41]")
    assert "the inputs are `A`, `B`" in fail("compile", script, "--input-shapes", "C:[7,50]")
    assert json.loads(succeed("run", script, "--input-shapes", "A:[7,40]", "--json"))["outputs"][0]["name"] == "C"


def test_the_interpreter_names_the_line_of_a_bad_access():
    script = save(MATMUL.replace("B[k, j]", "B[k + i, j]"))
    error = fail("run", script, "--device", "interpreter", "--input-shapes", "A:[2,40]")
    assert "kernel.py" in error
    assert "line 9: B[40, 0] is outside the shape [40, 50]" in error


def test_the_interpreter_names_the_line_of_a_read_before_any_write():
    script = save("""
    @T.prim_func
    def stale(Out: T.Buffer((2,), "float32")):
        Scratch = T.alloc_buffer((2,), "float32")
        Scratch[0] = 1
        for i in range(2):
            Out[i] = Scratch[i]
    """)
    assert "line 7: Scratch[1] is read but never written" in fail("run", script, "--device", "interpreter")


def test_what_the_interpreter_cannot_do_is_wrong_usage():
    succeed("compile", save(MATMUL))
    assert "takes none of" in fail("run", "kernel.py", "--device", "interpreter", "--print-time", exit_code=2)
    assert "already compiled" in fail("run", "kernel.so", "--device", "interpreter", exit_code=2)


def test_a_script_with_nothing_to_compile_says_so():
    assert "no function" in fail("compile", save("ROWS = 3\n"))
    assert "writes none of its buffers" in fail(
        "compile", save('@T.prim_func\ndef idle(A: T.Buffer((1,), "int32")):\n    pass\n')
    )
