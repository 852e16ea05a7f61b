"""Firmware on QEMU's boards, alone and driven over a serial line."""

import contextlib
import json

import numpy as np
import pytest

from tests.bare_metal.checks import check_on_board
from tests.bare_metal.firmware import BOARDS, Library, serial_line
from tests.tflite.harness import RefusedError, assert_same, kiln, random_inputs, reference, run
from tests.tflite.networks import Network, keyword_spotter

M4 = BOARDS[0]


@pytest.mark.parametrize("has_objects", [False, True])
@pytest.mark.parametrize("board", BOARDS, ids=str)
def test_gives_the_same_bits(tmp_path, board, has_objects):
    path = keyword_spotter("int8", has_residual=True).save(tmp_path / "model.tflite")
    check_on_board(path, tmp_path, board, has_objects)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "float32"])
@pytest.mark.parametrize("board", BOARDS, ids=str)
def test_objects_take_awkward_sizes(tmp_path, board, dtype):
    net = Network(dtype)
    x = net.conv(net.conv(net.data(1, 7, 9, 6), (12, 3, 3, 6), (2, 1)), (7, 2, 3, 12))
    path = net.returns(net.dense(net.pool("MAX_POOL_2D", x, (2, 2)), (5, 21))).save(tmp_path / "model.tflite")
    inputs = random_inputs(path)
    expected = reference(path, inputs)
    assert_same(
        Library(path, tmp_path, "--target", f"llvm -mcpu={board.cpu}").run_alone(board, inputs, expected), expected
    )


@pytest.mark.parametrize(
    ("cpu", "instruction"), [("cortex-m4", r"smlad"), ("cortex-m55", r"vldrb.s32"), ("cortex-m0plus", "muls")]
)
def test_objects_use_what_the_cpu_has(tmp_path, cpu, instruction):
    path = keyword_spotter("int8").save(tmp_path / "model.tflite")
    kiln("compile", path, "--target", f"llvm -mcpu={cpu}", "-o", tmp_path / "net.c", "--dump-code", "asm")
    assert instruction in (tmp_path / "net.c.asm").read_text()
    assert (tmp_path / "net_kernels.o").exists()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Starts the board, and gives the model's path, its archive's and the line's."""
    folder = tmp_path_factory.mktemp("served")
    path = keyword_spotter("int8").save(folder / "spotter.tflite")
    library = Library(path, folder)
    image = library.server(M4)

    @contextlib.contextmanager
    def start(*spoil):
        with M4.running(image) as process, serial_line(process, *spoil) as line:
            yield path, library.archive, line

    return start


def test_times_and_profiles(served, tmp_path):
    with served() as (path, _, line):
        flags = ["--print-time", "--profile", "--repeat", 11, "--trace", tmp_path / "trace.json", "--json"]
        report = json.loads(kiln("run", path, "--rpc-serial", f"{line}:921600", *flags))
    assert report["median_ms"] > 0
    assert sum("conv" in call["kernel"] and call["ms"] > 0 and len(call["nodes"]) > 0 for call in report["calls"]) == 5
    assert "conv" in (tmp_path / "trace.json").read_text()


@pytest.mark.parametrize("seed", range(3))
def test_recovers_from_noise(served, seed):
    random, harm = np.random.default_rng(seed), []

    def spoil(data):
        spoilt = b""
        for byte in data:
            harm.append(random.integers(800))
            spoilt += {
                0: b"",
                1: bytes([byte ^ 1 << random.integers(8)]),
                2: bytes([0x7E, byte]),
                3: bytes([byte, byte]),
            }.get(harm[-1], bytes([byte]))
        return spoilt

    with served(spoil) as (path, archive, line):
        for _ in range(3):
            inputs = random_inputs(path, random.integers(99))
            assert_same(run(archive, inputs, "--rpc-serial", line, "--profile", "--repeat", 2), reference(path, inputs))
    assert sum(kind < 4 for kind in harm) > 10


def test_refuses_another_model_or_shape(served, tmp_path):
    with served() as (path, _, line):
        with pytest.raises(RefusedError, match="its firmware holds another model"):
            kiln("run", keyword_spotter("int8", 8).save(tmp_path / "other.tflite"), "--rpc-serial", line)
        with pytest.raises(RefusedError, match="sound"):
            run(path, {"sound": np.zeros((1, 10, 49, 1), np.int8)}, "--rpc-serial", line)
        kiln("run", path, "--rpc-serial", line)


def test_tells_of_a_line_that_only_garbles(served):
    with (
        served(lambda data: data.replace(b"\x7e", b"\x7e\x55")) as (_, archive, line),
        pytest.raises(RefusedError, match="baud rate"),
    ):
        kiln("run", archive, "--rpc-serial", f"{line}:921600")


def test_tells_of_a_fault(tmp_path):
    library = Library(keyword_spotter("int8").save(tmp_path / "m.tflite"), tmp_path, "--target", "cortex-m55")
    with (
        M4.running(library.server(M4)) as process,
        serial_line(process) as line,
        pytest.raises(RefusedError, match="restarted, perhaps after a fault"),
    ):
        kiln("run", library.archive, "--rpc-serial", line)


def test_tells_of_a_bad_index(tmp_path):
    net = Network("int8")
    table = net.data(5, 3)
    path = net.returns(net.apply("GATHER", [table, net.input((2,), "int32", "ids")], net.kind_of(table))).save(
        tmp_path / "m.tflite"
    )
    library = Library(path, tmp_path, "--target", "llvm -mcpu=cortex-m4")
    with M4.running(library.server(M4)) as process, serial_line(process) as line:
        with pytest.raises(RefusedError, match="out of range in step 1, of `t2`"):
            run(library.archive, random_inputs(path) | {"ids": np.int32([1, 5])}, "--rpc-serial", line)
        kiln("run", library.archive, "--rpc-serial", line, "--fill-mode", "ones")
