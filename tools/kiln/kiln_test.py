"""The command line as a user meets it. NumPy and onnx write the files that Kiln reads, and read those it writes."""

import json
import os
import pathlib
import resource

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import helper, numpy_helper

from tools.kiln.testing import fail, kiln, save_graph, succeed

ADD = """
<ir_version: 9, opset_import: ["": 20]>
add (float[n, 3] a, float[n, 3] b) => (float[n, 3] sum, float[n, 3] negated) {
    sum = Add(a, b)
    negated = Neg(a)
}
"""
A = np.arange(6, dtype=np.float32).reshape(2, 3)
B = np.array([[5, 0, 7], [1, 1, 1]], dtype=np.float32)


@pytest.fixture(scope="module")
def model(tmp_path_factory: pytest.TempPathFactory) -> pathlib.Path:
    path = tmp_path_factory.mktemp("model") / "add.onnx"
    onnx.save(onnx.parser.parse_model(ADD), path)
    return path


@pytest.fixture(scope="module")
def artifact(model: pathlib.Path) -> pathlib.Path:
    succeed("compile", model, "--input-shapes", "a:[n:1..8,3] b:[n,3]", cwd=model.parent)
    return model.with_suffix(".so")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path: pathlib.Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    np.savez("in.npz", a=A, b=B)


def test_runs_a_model_or_its_artifact(model: pathlib.Path, artifact: pathlib.Path) -> None:
    for file in (model, artifact):
        assert "float32[2, 3]" in succeed("run", file, "--inputs", "in.npz", "--outputs", "out.npz")
        with np.load("out.npz") as outputs:
            np.testing.assert_array_equal(outputs["sum"], A + B, strict=True)
            np.testing.assert_array_equal(outputs["negated"], -A, strict=True)
        os.remove("out.npz")


def test_reads_compressed_fortran_and_big_endian_arrays(artifact: pathlib.Path) -> None:
    np.savez_compressed("in.npz", b=B.astype(">f4"), a=np.asfortranarray(A))
    succeed("run", artifact, "-i", "in.npz", "-o", "out.npz")
    np.testing.assert_array_equal(np.load("out.npz")["sum"], A + B)


def test_keeps_every_type_shape_and_name() -> None:
    dtypes = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
    arrays = {f"é/{dtype} {{}}": A.astype(dtype) for dtype in dtypes} | {"scalar": A[1, 1], "empty": A[:0], "row": A[0]}
    infos = [
        [
            helper.make_tensor_value_info(name + end, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ]
        for end in ("", ":out")
    ]
    nodes = [helper.make_node("Identity", [name], [name + ":out"]) for name in arrays]
    onnx.save(
        helper.make_model(helper.make_graph(nodes, "copy", *infos), opset_imports=[helper.make_opsetid("", 20)]),
        "copy.onnx",
    )
    np.savez("in.npz", **arrays)
    succeed("run", "copy.onnx", "-i", "in.npz", "-o", "out.npz")
    for name, array in arrays.items():
        np.testing.assert_array_equal(np.load("out.npz")[name + ":out"], array, strict=True)


def test_takes_the_only_input_and_output_as_npy(artifact: pathlib.Path) -> None:
    text = '<ir_version: 9, opset_import: ["": 20]> neg (float[2, 3] x) => (float[2, 3] y) { y = Neg(x) }'
    onnx.save(onnx.parser.parse_model(text), "neg.onnx")
    np.save("x.npy", A)
    succeed("run", "neg.onnx", "-i", "x.npy", "-o", "y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), -A, strict=True)
    assert "the model takes `a`, `b`" in fail("run", artifact, "-i", "x.npy")
    assert "has 2 outputs" in fail("run", artifact, "-o", "y.npy")


def test_uses_onnx_test_folders(artifact: pathlib.Path) -> None:
    os.mkdir("in")
    onnx.save_tensor(numpy_helper.from_array(A), "in/input_0.pb")
    onnx.save_tensor(helper.make_tensor("", onnx.TensorProto.FLOAT, B.shape, B.flatten()), "in/input_1.pb")
    succeed("run", artifact, "-i", "in", "-o", "out")
    assert sorted(os.listdir("out")) == ["output_0.pb", "output_1.pb"]
    np.testing.assert_array_equal(numpy_helper.to_array(onnx.load_tensor("out/output_0.pb")), A + B, strict=True)
    pathlib.Path("in/input_1.pb").write_text("not a tensor")
    assert "input_1.pb: not an ONNX TensorProto" in fail("run", artifact, "-i", "in")


def test_makes_up_inputs(artifact: pathlib.Path) -> None:
    np.savez("in.npz", a=A)
    assert "lacks input `b`" in fail("run", artifact, "-i", "in.npz")
    for mode, value in (("zeros", 0), ("ones", 1)):
        succeed("run", artifact, "-i", "in.npz", "-o", "out.npz", "--fill-mode", mode)
        np.testing.assert_array_equal(np.load("out.npz")["sum"], A + value)
    assert "made up input `a` as float32[1, 3]" in kiln("run", artifact, "-o", "out.npz").stderr
    random = np.load("out.npz")["negated"]
    assert np.unique(random).size == 3
    assert np.abs(random).max() <= 1
    np.savez("in.npz", a=A[:0])
    assert "made up, such as `b`" in kiln("run", artifact, "-i", "in.npz", "--fill-mode", "ones").stderr


def test_takes_a_test_case_for_its_only_data_set(artifact: pathlib.Path) -> None:
    os.makedirs("case/test_data_set_0")
    assert "case/test_data_set_0 holds no input_0.pb" in fail("run", artifact, "-i", "case", "--fill-mode", "ones")
    for index, array in enumerate((A, B)):
        onnx.save_tensor(numpy_helper.from_array(array), f"case/test_data_set_0/input_{index}.pb")
    succeed("run", artifact, "-i", "case", "-o", "out.npz", "--device", "cpu")
    np.testing.assert_array_equal(np.load("out.npz")["sum"], A + B)
    os.mkdir("case/test_data_set_1")
    assert "2 data sets; pass one of them, such as case/test_data_set_0" in fail("run", artifact, "-i", "case")


def test_sizes_the_made_up_inputs_of_an_artifact(artifact: pathlib.Path) -> None:
    for shapes in ("a: [5, 3]", "b:[5,-1]", "a:[n,3] b:[5,3]"):
        report = json.loads(succeed("run", artifact, "--input-shapes", shapes, "--json"))
        assert report["outputs"][0]["shape"] == [5, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["c:[1]"], "there is no input `c`; the model takes `a`, `b`"),
        (["a:[2]"], "[2] does not fit the input `a`, which is float32[n:1..8, 3]: the ranks differ"),
        (["a:[2,4]"], "the artifact fixes axis 1 at 3"),
        (["a:[9,3]"], "9 is outside the bounds of `n`"),
        (["a:[n:2..4,3]"], "bounds can only be set when compiling"),
        (["a:[2,3] b:[4,3]"], "`a` makes n = 2"),
        (["b:[4,3]", "-i", "in.npz"], "--inputs gives it as float32[2, 3]"),
    ],
)
def test_refuses_a_shape_that_contradicts(artifact: pathlib.Path, options: list[str], message: str) -> None:
    assert message in fail("run", artifact, "--input-shapes", *options)


def test_overwrites_neither_a_model_nor_its_inputs(model: pathlib.Path, artifact: pathlib.Path) -> None:
    pathlib.Path("other.onnx").write_text("precious")
    assert "ends in .so" in fail("compile", model, "-o", "other.onnx", exit_code=2)
    assert pathlib.Path("other.onnx").read_text() == "precious"
    assert "would overwrite in.npz" in fail("run", artifact, "-i", "in.npz", "-o", "./in.npz", exit_code=2)
    np.testing.assert_array_equal(np.load("in.npz")["a"], A)


def test_names_the_node_whose_index_is_out_of_range() -> None:
    model = save_graph("""g (float[2, 3] x, int64[2] i, int64[2] j) => (float[2, 3] y) {
        [first] a = Gather(x, i)
        ["second{}"] b = Gather(x, j)
        y = Add(a, b)
    }""")
    succeed("compile", model)
    for node, i, j in (("first", [0, 7], [0, 1]), ("second{}", [0, 1], [7, 0])):
        np.savez("in.npz", x=A, i=i, j=j)
        assert f"node `{node}`: index 7 is out of range" in fail("run", "graph.so", "-i", "in.npz")


def test_ranks_nan_last_but_mentions_it(artifact: pathlib.Path) -> None:
    np.savez("in.npz", a=A, b=np.where(B == 7, np.nan, B))
    done = kiln("run", artifact, "-i", "in.npz", "--print-top", 1, "--json")
    assert json.loads(done.stdout)["top"] == [{"index": 0, "value": 5}]
    assert "NaN" in done.stderr


def test_inspect_reports_what_the_import_refuses(model: pathlib.Path) -> None:
    assert json.loads(succeed("inspect", model, "--json"))["import_error"] is None
    assert "fixes axis 1" in succeed("inspect", model, "--input-shapes", "a:[2,4]")
    pool = save_graph("""g (float[1, 1, 4] x) => (float[1, 1, 3] y) {
        y = MaxPool <kernel_shape = [2, 2]> (x)
    }""")
    refusal = fail("compile", pool).removeprefix("error: ")
    assert json.loads(succeed("inspect", pool, "--json"))["import_error"] == refusal
    assert refusal in succeed("inspect", pool)


def test_inspect_gives_the_arena_as_a_short_sum() -> None:
    model = save_graph("""g (float[n, s, 16] x, float[16, 16] w, float[n, 16] v)
        => (float[n, s, 16] y, float[n, 16] z) {
        u = MatMul(v, w)
        z = MatMul(u, w)
        a = MatMul(x, w)
        b = MatMul(a, w)
        y = MatMul(b, w)
    }""")
    succeed("compile", model)
    arena = json.loads(succeed("inspect", "graph.so", "--json"))["entries"][0]["arena_expression"]
    assert "max" not in arena
    assert arena.count("n * s") == 1


def test_reports_time_top_and_profile(artifact: pathlib.Path) -> None:
    command = ("run", artifact, "-i", "in.npz", "--print-time", "--repeat", 5, "--print-top", 2, "--profile")
    report = json.loads(succeed(*command, "--threads", 3, "--json"))
    assert report["threads"] == 3
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["max_ms"]
    assert report["top"] == [{"index": 2, "value": 9}, {"index": 0, "value": 5}]
    assert sum(call["ms"] for call in report["calls"]) > 0
    text = succeed(*command)
    assert all(title in text for title in ("Top 2:", "Profile, ", "Time: "))


def test_inspects_an_artifact(artifact: pathlib.Path) -> None:
    (entry,) = json.loads(succeed("inspect", artifact, "--json"))["entries"]
    tensor = {"kind": "tensor", "dtype": "float32", "shape": ["n", 3], "device": "cpu", "bounds": {"n": [1, 8]}}
    assert entry["inputs"][0] == {"name": "a", **tensor}
    assert [output["name"] for output in entry["outputs"]] == ["sum", "negated"]
    assert entry["calls"]
    assert "float32[n:1..8, 3]" in succeed("inspect", artifact)


def test_inspects_but_does_not_run_another_machines_artifact(model: pathlib.Path) -> None:
    succeed("compile", model, "--target", "llvm -mtriple=aarch64-linux-gnu", "-o", "arm.so")
    assert json.loads(succeed("inspect", "arm.so", "--json"))["triple"].startswith("aarch64")
    assert "compiled for aarch64" in fail("run", "arm.so")


def test_compiles_where_no_thread_can_start(model: pathlib.Path, artifact: pathlib.Path) -> None:
    def leave_no_room_for_a_stack() -> None:
        resource.setrlimit(resource.RLIMIT_STACK, (64 << 30, resource.getrlimit(resource.RLIMIT_STACK)[1]))
        resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))

    succeed("compile", model, "--input-shapes", "a:[n:1..8,3] b:[n,3]", preexec_fn=leave_no_room_for_a_stack)
    assert pathlib.Path("add.so").read_bytes() == artifact.read_bytes()


def test_refuses_a_constant_that_doubles_beyond_any_memory() -> None:
    def limit_memory() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))

    nodes = " ".join(f"c{i + 1} = Concat<axis = 0>(c{i}, c{i})" for i in range(55))
    model = save_graph(f"g () => (float[] c55) <float[1] c0 = {{1}}> {{ {nodes} }}")
    assert "which is too large" in fail("compile", model, preexec_fn=limit_memory)


def test_inspects_a_model_that_it_cannot_compile() -> None:
    text = ADD.replace('"": 20', '"": 20, "acme": 1').replace("Neg(", "acme.Twist(")
    onnx.save(onnx.parser.parse_model(text), "odd.onnx")
    report = json.loads(succeed("inspect", "odd.onnx", "--json"))
    assert report["operators"]["Add"] == 1
    assert [value["name"] for value in report["entries"][0]["inputs"]] == ["a", "b"]
    assert ["Twist" in name for name in report["unsupported_operators"]] == [True]
    assert "Twist" in fail("compile", "odd.onnx")
    assert not os.path.exists("odd.so")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": A * np.float64(1e300), "b": B}, "it is float64 where the model takes float32, which cannot hold"),
        ({"a": A, "b": B[:1]}, "got float32[1, 3], but axis 0 of `a` makes n = 2"),
        ({"a": A[:0], "b": B[:0]}, "expected float32[n:1..8, 3], got float32[0, 3]"),
        ({"a": A, "bee": B}, "has an array `bee`, but the model takes `a`, `b`"),
        ({"a": A, "b": np.array(["text"])}, "array `b`: NumPy's type `<U4` is not supported"),
    ],
)
def test_names_a_wrong_input(artifact: pathlib.Path, arrays: dict[str, np.ndarray], message: str) -> None:
    np.savez("in.npz", **arrays)
    assert message in fail("run", artifact, "-i", "in.npz")


def test_refuses_missing_and_damaged_files(model: pathlib.Path, artifact: pathlib.Path) -> None:
    for command in ("compile", "run", "inspect"):
        assert "absent.onnx" in fail(command, "absent.onnx")
    pathlib.Path("cut.so").write_bytes(artifact.read_bytes()[:-100])
    assert "truncated" in fail("run", "cut.so")
    assert "truncated" in fail("inspect", "cut.so")
    assert "not a model" in fail("compile", artifact)
    os.symlink(model, "link.so")
    assert f"link.so would overwrite {model}" in fail("compile", model, "-o", "link.so")
    os.symlink(model, "new.so.ll")
    assert f"new.so.ll would overwrite {model}" in fail("compile", model, "-o", "new.so", "--dump-code", "ll")
    whole = pathlib.Path("in.npz").read_bytes()
    for damaged in (b"", whole[:-30], whole.replace(A.tobytes(), B.tobytes())):
        pathlib.Path("in.npz").write_bytes(damaged)
        assert "cannot read in.npz" in fail("run", artifact, "-i", "in.npz")


def test_a_failed_write_leaves_things_as_they_were(model: pathlib.Path, artifact: pathlib.Path) -> None:
    def limit_file_size() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16))

    for name in ("old.npz", "old.so"):
        pathlib.Path(name).write_text("precious")
    fail("run", artifact, "-o", "old.npz", preexec_fn=limit_file_size)
    fail("run", artifact, "-o", "folder", preexec_fn=limit_file_size)
    fail("compile", model, "-o", "old.so", preexec_fn=limit_file_size)
    assert sorted(os.listdir()) == ["in.npz", "old.npz", "old.so"]
    assert pathlib.Path("old.npz").read_text() == pathlib.Path("old.so").read_text() == "precious"


def test_a_dump_that_cannot_be_written_keeps_the_old_artifact_and_dumps(model: pathlib.Path) -> None:
    for name in ("old.so", "old.so.relax"):
        pathlib.Path(name).write_text("precious")
    os.mkdir("old.so.asm")
    assert "cannot write old.so.asm" in fail("compile", model, "-o", "old.so", "--dump-code", "relax,tir,asm")
    assert sorted(os.listdir()) == ["in.npz", "old.so", "old.so.asm", "old.so.relax"]
    assert pathlib.Path("old.so").read_bytes() == pathlib.Path("old.so.relax").read_bytes() == b"precious"


@pytest.mark.parametrize(
    "args",
    [
        "",
        "bake",
        "compile",
        "run m.so --nope",
        "run m.so --threads 0",
        "run m.so --fill-mode twos",
        "run m.so --repeat 3",
        "run m.so --device abacus",
        "run m.so --target llvm",
        "run m.so -o out.csv",
        "run m.so --input-shapes a=1",
        "run m.onnx --input-shapes a:[1",
        "inspect m.onnx --input-shapes a:[1.5]",
        "inspect m.so --input-shapes a:[1]",
        "compile m.onnx --input-shapes a",
        "compile m.onnx --target abacus",
        "compile m.onnx --dump-code pascal",
        "compile m.onnx --disabled-pass nope",
        "compile m.onnx --print-ir-after nope",
        "compile m.onnx -o m",
    ],
)
def test_wrong_usage_exits_with_2(args: str) -> None:
    fail(*args.split(), exit_code=2)


def test_prints_help_and_version() -> None:
    assert "--print-time" in succeed("run", "--help")
    assert succeed("--version").startswith("kiln ")


def test_paths_follow_the_shell_under_bazel_run(artifact: pathlib.Path, tmp_path: pathlib.Path) -> None:
    environment = os.environ | {"BUILD_WORKING_DIRECTORY": str(tmp_path)}
    succeed("run", artifact, "-i", "in.npz", "-o", "out.npz", cwd=artifact.parent, env=environment)
    assert os.path.exists("out.npz")
