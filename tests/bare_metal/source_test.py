"""The C that `--target c` writes, and its archive."""

import re

import numpy as np
import pytest

from tests.bare_metal.checks import peak_of_live_tensors
from tests.bare_metal.firmware import CLANG, HOST_COMPILERS, STRICT, Library, call
from tests.tflite.harness import RefusedError, assert_same, interpreter, kiln, random_inputs, reference
from tests.tflite.networks import Network, keyword_spotter
from tests.tflite.writer import Graph


@pytest.fixture
def model(tmp_path):
    return keyword_spotter("int8", has_residual=True).save(tmp_path / "model.tflite")


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_compiles_without_warnings_and_agrees(tmp_path, dtype):
    path = keyword_spotter(dtype, has_residual=True).save(tmp_path / "model.tflite")
    inputs, library = random_inputs(path), Library(path, tmp_path)
    expected = reference(path, inputs)
    for compiler in HOST_COMPILERS:
        assert_same(library.run_here(compiler, inputs, expected), expected)
        call(compiler, *STRICT, "-O2", "-c", tmp_path / "runtime/kiln_server.c", "-o", tmp_path / "server.o")
    sanitized = ["-fsanitize=undefined,bounds", "-fsanitize-trap=all"]
    assert_same(library.run_here(CLANG, inputs, expected, sanitized), expected)
    assert library.arena_bytes <= 1.1 * peak_of_live_tensors(path)


def test_needs_no_library_and_no_memory_but_its_arena(tmp_path, model):
    kiln("compile", model, "--target", "c", "-o", tmp_path / "spotter.c")
    call(
        CLANG,
        *STRICT,
        "-O1",
        "-ffreestanding",
        "-fno-stack-protector",
        "-c",
        tmp_path / "spotter.c",
        "-o",
        tmp_path / "spotter.o",
    )
    symbols = call(CLANG.with_name("llvm-nm"), tmp_path / "spotter.o").decode()
    assert re.findall(r" [^tr] (\w+)", symbols) == ["arena", "spotter_run"]
    assert "const int8_t* sound;" in (tmp_path / "spotter.h").read_text()


def test_the_archive_follows_the_format(tmp_path, model):
    library = Library(model, tmp_path)
    assert library.metadata["version"] == 7
    module = library.metadata["modules"]["default"]
    assert (module["target"], module["executors"], module["style"]) == (["c"], ["aot"], "full-model")
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\dZ", module["export_datetime"])
    assert library.memory["inputs"] == {"sound": {"dtype": "int8", "size": 490}}
    assert library.memory["io_size_bytes"] == 490 + 12 + 12 + 16
    assert f"ARENA_BYTES {library.arena_bytes}\n" in (tmp_path / "codegen/host/include/tvmgen_default.h").read_text()
    assert (tmp_path / "parameters/default.params").read_bytes() == (0xF7E58D4F05049CB7).to_bytes(32, "little")
    assert "sound" in kiln("inspect", library.archive)
    with pytest.raises(RefusedError, match="pass --rpc-serial"):
        kiln("run", library.archive)
    kiln(
        "tvmc",
        "compile",
        model,
        "--target",
        "c -mcpu=cortex-m4",
        "-f",
        "mlf",
        "--module-name",
        "kws",
        "-o",
        library.archive,
    )
    assert b"tvmgen_kws_run" in library.archive.read_bytes()


def test_a_model_over_the_limit_is_refused_with_its_peak(tmp_path, model):
    memory = Library(model, tmp_path).memory
    needed, words = (
        memory["workspace_size_bytes"] + memory["io_size_bytes"],
        ["compile", model, "--target", "c", "-o", tmp_path / "m.c"],
    )
    with pytest.raises(RefusedError, match=f"needs {needed} bytes of RAM") as refusal:
        kiln(*words, "--max-ram", needed - 1)
    assert str(refusal.value).count("2000 bytes: int8[1, 25, 5, 16], from `") == 3
    assert not (tmp_path / "m.c").exists()
    for enough in (needed, "7K", "1 MiB"):
        kiln(*words, "--max-ram", enough)


def test_names_stay_inert(tmp_path):
    graph = Graph()
    names = ["int", "NULL", "a b", "a-b", "*/ #error", "9", "??/", "é", "class", "uint8_t", "x\n#error \\"]
    inputs = [graph.input((2,), name=name) for name in names]
    y = graph.apply("ADD_N", inputs)
    graph.graph.tensors[y].name = "*/ y /* \\"
    path = graph.returns(y).save(tmp_path / "model.tflite")
    given = random_inputs(path)
    expected = reference(path, given)
    assert_same(Library(path, tmp_path).run_here(CLANG, given, expected), expected)
    call(CLANG, "-x", "c++", "-Wall", "-Werror", "-fsyntax-only", tmp_path / "codegen/host/include/tvmgen_default.h")


def test_a_bad_index_gives_its_step(tmp_path):
    net = Network("float32")
    path = net.returns(net.apply("GATHER", [net.data(5, 3), net.input((2,), "int32", "ids")])).save(
        tmp_path / "m.tflite"
    )
    assert Library(path, tmp_path).run_here(CLANG, random_inputs(path) | {"ids": np.int32([1, 5])}, {}) == {}


def test_the_header_tells_what_codes_stand_for(tmp_path, model):
    kiln("compile", model, "--target", "c", "-o", tmp_path / "m.c")
    macros = dict(re.findall(r"#define M_INPUT_sound_(\w+) \(?([-+.e\d]+)", (tmp_path / "m.h").read_text()))
    scale, zero = interpreter(model).get_input_details()[0]["quantization"]
    assert (macros["COUNT"], np.float32(macros["SCALE"]), int(macros["ZERO_POINT"])) == ("490", scale, zero)


@pytest.mark.parametrize("name", ["m.c", "m.h"])
def test_a_file_of_the_users_is_kept(tmp_path, model, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(RefusedError, match="Kiln did not write it"):
        kiln("compile", model, "--target", "c", "-o", tmp_path / "m.c")
    assert (tmp_path / name).read_text() == "mine"


def test_open_sizes_are_refused(tmp_path):
    graph = Graph()
    path = graph.returns(graph.apply("NEG", [graph.input((1,), name="x", shapeSignature=[-1])])).save(
        tmp_path / "m.tflite"
    )
    with pytest.raises(RefusedError, match="fix its sizes with --input-shapes"):
        kiln("compile", path, "--target", "c", "--input-shapes", "x:[n]", "-o", tmp_path / "m.c")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["compile", "-o", "m.c"], "need a target of bare metal"),
        (["compile", "--target", "c", "-o", "m.so"], "C ends in .c"),
        (["compile", "--max-ram", "1K"], "only for bare metal"),
        (["compile", "--target", "c", "--max-ram", "1.5K"], "a number of bytes"),
        (["compile", "--target", "llvm -mcpu=cortex-m99"], "unknown CPU"),
        (["run", "--target", "c"], "only in a board's firmware"),
        (["run", "--rpc-serial", "line:1234"], "none of the baud rates"),
        (["run", "--rpc-serial", "line", "--target", "llvm"], "the --target of the board's firmware"),
    ],
)
def test_wrong_usage(model, words, message):
    with pytest.raises(RefusedError, match=message):
        kiln(words[0], model, *words[1:], status=2)
