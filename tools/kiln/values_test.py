"""Sequences, optionals, scalars and narrow element types in files, as ONNX and ml_dtypes write and read them."""

import json
import os
import pathlib
import subprocess
from typing import Any

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

KILN = pathlib.Path("tools/kiln/kiln").absolute()
SAMPLES = pathlib.Path(os.environ["TEST_TMPDIR"])
A = np.arange(6, dtype=np.float32).reshape(2, 3)
B = np.array([7], dtype=np.float32)
ELEMENT_TYPES = [
    "bfloat16",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "float8_e8m0fnu",
    "float4_e2m1fn",
    "int4",
    "uint4",
    "int2",
    "uint2",
]


@pytest.fixture(scope="module", autouse=True)
def samples() -> None:
    subprocess.run(["tools/kiln/write_samples"], check=True)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path: pathlib.Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def kiln(command: str, sample: str, *args: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([KILN, command, SAMPLES / f"{sample}.so", *args], capture_output=True, text=True, check=False)


def run(sample: str, *args: str) -> Any:
    done = kiln("run", sample, "--json", *args)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal(sample: str, *args: str) -> str:
    done = kiln("run", sample, *args)
    assert done.returncode == 1, done.stderr
    return done.stderr


def save_protos(*protos: Any) -> None:
    os.makedirs("in", exist_ok=True)
    for index, proto in enumerate(protos):
        pathlib.Path(f"in/input_{index}.pb").write_bytes(proto.SerializeToString())


def load_proto(kind: Any, index: int) -> Any:
    return kind.FromString(pathlib.Path(f"out/output_{index}.pb").read_bytes())


@pytest.mark.parametrize("values", [([A, B], A, [B, A]), ([], None, None), ([A[:0]], A[0, 1, ...], [])])
def test_containers_pass_through_test_folders(values: tuple[Any, Any, Any]) -> None:
    save_protos(numpy_helper.from_list(values[0]), *map(numpy_helper.from_optional, values[1:]))
    run("containers", "-i", "in", "-o", "out")
    optionals = [numpy_helper.to_optional(load_proto(onnx.OptionalProto, index)) for index in (1, 2)]
    np.testing.assert_equal((numpy_helper.to_list(load_proto(onnx.SequenceProto, 0)), *optionals), values)


def test_a_tensor_does_not_pass_for_a_container() -> None:
    save_protos(numpy_helper.from_array(A))
    assert "input_0.pb: not an ONNX SequenceProto" in refusal("containers", "-i", "in")
    save_protos(numpy_helper.from_list([A]), numpy_helper.from_array(A))
    assert "input_1.pb: not an ONNX OptionalProto" in refusal("containers", "-i", "in")


def test_npz_numbers_items_and_leaves_out_what_is_absent() -> None:
    arrays: dict[str, Any] = {f"list[{index}]": B + index for index in range(11)}
    np.savez("in.npz", maybe_list=[], **arrays)
    outputs = run("containers", "-i", "in.npz", "-o", "out.npz")["outputs"]
    np.testing.assert_equal(dict(np.load("out.npz")), arrays | {"maybe_list": B[:0]})
    assert outputs[0]["items"][10] == {"kind": "tensor", "dtype": "float32", "shape": [1], "device": "cpu"}
    assert outputs[1:] == [{"name": "maybe", "kind": "none"}, {"name": "maybe_list", "kind": "sequence", "items": []}]
    assert run("containers", "-i", "out.npz")["outputs"] == outputs
    assert "float32[1] and 7 more]" in kiln("run", "containers", "-i", "in.npz").stdout


def test_an_array_stands_for_its_rows() -> None:
    arrays: dict[str, Any] = {"x[0]": A, "x[1]": [], "x[2][0]": B}
    np.savez("in.npz", **arrays)
    run("nested", "-i", "in.npz", "-o", "out.npz")
    np.testing.assert_equal(dict(np.load("out.npz")), {"x[0][0]": A[0], "x[0][1]": A[1], "x[1]": B[:0], "x[2][0]": B})
    run("nested", "-i", "in.npz", "-o", "out")
    np.testing.assert_equal(numpy_helper.to_list(load_proto(onnx.SequenceProto, 0)), [list(A), [], [B]])


@pytest.mark.parametrize(
    ("sample", "arrays", "message"),
    [
        ("containers", {"list[0]": A, "list[2]": A}, "has an array `list[2]`"),
        ("containers", {"list": A, "list[0]": A}, "has an array `list[0]`"),
        ("containers", {"maybe": A}, "lacks input `list` (sequence<float32[...]>)"),
        ("containers", {"list[0]": A, "list[1]": A + np.float64(1e99)}, "input `list` in in.npz: it is float64"),
        ("containers", {"list": np.empty((2**40, 0), "f4")}, "too many empty rows"),
        ("containers", {"list": A.astype(ml_dtypes.int4)}, "has raw bytes for `list`"),
        ("clash", {"x": A, "x[0]": B}, "both need the name `x[0]`"),
    ],
)
def test_refuses_what_would_be_misread(sample: str, arrays: dict[str, Any], message: str) -> None:
    np.savez("in.npz", **arrays)
    assert message in refusal(sample, "-i", "in.npz", "-o", "out.npz")
    assert not os.path.exists("out.npz")


def test_runs_a_chosen_entry_with_scalars() -> None:
    np.savez("in.npz", items=A, factor=2.0)
    report = run("sample", "--entry", "reverse", "-i", "in.npz", "-o", "out.npz", "--profile")
    np.testing.assert_equal(dict(np.load("out.npz")), {"items[0]": 2 * A[1], "items[1]": 2 * A[0], "count": 2})
    assert (report["entry"], report["calls"][0]["kernel"], report["calls"][0]["count"]) == ("reverse", "scale_item", 2)
    assert "it has `main`, `range`" in refusal("sample", "--entry", "absent")
    assert "cannot make up input `steps` of type handle<int>" in refusal("sample", "--entry", "step")


def test_makes_up_containers() -> None:
    run("containers", "--input-shapes", "list:[2,3]", "--fill-mode", "ones", "-o", "out.npz")
    shapes = {name: array.shape for name, array in np.load("out.npz").items()}
    assert shapes == {"list[0]": (2, 3), "maybe": (1,), "maybe_list[0]": (1,)}


def test_writes_an_archive_without_arrays() -> None:
    np.savez("in.npz")
    assert run("optional", "-i", "in.npz", "-o", "out.npz")["outputs"] == [{"name": "x", "kind": "none"}]
    assert not np.load("out.npz").files


def test_inspects_every_entry() -> None:
    entries = json.loads(kiln("inspect", "sample", "--json").stdout)["entries"]
    assert [entry["name"] for entry in entries] == ["main", "range", "reverse", "step", "relay"]
    tensor = {"kind": "tensor", "dtype": "float32", "shape": None, "device": "cpu"}
    assert entries[2]["inputs"] == [
        {"name": "items", "kind": "sequence", "item": tensor},
        {"name": "factor", "kind": "optional", "item": {"kind": "scalar", "dtype": "float64"}},
    ]
    assert entries[3]["inputs"][0]["in_place"]
    assert "float32[2], in place" in kiln("inspect", "sample").stdout


def every_value(name: str) -> np.ndarray:
    """Rows of odd length, so that packed elements straddle them, with each pattern of up to eight bits."""
    dtype = np.dtype(getattr(ml_dtypes, name))
    bits = ml_dtypes.iinfo(dtype).bits if "int" in name else ml_dtypes.finfo(dtype).bits
    patterns = np.arange(3 * 87) * 257 % 2**bits
    return patterns.astype(f"u{dtype.itemsize}").view(dtype).reshape(3, 87)


@pytest.mark.parametrize("name", ELEMENT_TYPES)
def test_element_types_pass_between_the_kinds_of_file(name: str) -> None:
    x = every_value(name)
    save_protos(numpy_helper.from_array(x, "x"))
    run(name, "-i", "in", "-o", "out.npy")
    assert np.load("out.npy").tobytes() == x.tobytes()
    np.savez("in.npz", x=x)
    run(name, "-i", "in.npz", "-o", "out")
    assert load_proto(onnx.TensorProto, 0) == numpy_helper.from_array(x, "x")


@pytest.mark.parametrize("name", ELEMENT_TYPES)
def test_element_types_are_read_from_int32_data(name: str) -> None:
    x = np.array([1, 1, 0.5 if "float" in name else 0, 1, 1]).astype(getattr(ml_dtypes, name))
    save_protos(helper.make_tensor("x", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape, x))
    run(name, "-i", "in", "-o", "out.npy")
    assert np.load("out.npy").tobytes() == x.tobytes()


@pytest.mark.parametrize("name", ELEMENT_TYPES)
def test_element_types_are_ranked_and_made_up_by_value(name: str) -> None:
    x = every_value(name).flatten()
    np.save("in.npy", x)
    top = {score["index"]: score["value"] for score in run(name, "-i", "in.npy", "--print-top", "999")["top"]}
    with np.errstate(invalid="ignore"):
        assert top == {index: value if np.isfinite(value) else None for index, value in enumerate(x.astype("f8"))}
    assert run(name, "--fill-mode", "ones", "--print-top", "1")["top"][0]["value"] == 1
    random = [score["value"] for score in run(name, "--input-shapes", "x:[99]", "--print-top", "99")["top"]]
    assert -1 <= min(random) < max(random) <= 1
