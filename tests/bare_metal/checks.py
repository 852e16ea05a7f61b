"""Holds firmware against LiteRT's results and against the budgets for memory."""

import re

import numpy as np

from tests.bare_metal.firmware import CLANG, ON_BOARD, Library, call, serial_line
from tests.tflite.harness import assert_same, interpreter, random_inputs, reference, run


def peak_of_live_tensors(path):
    """Of those between the operators of a TFLite file, where a reshape is a view."""
    runner = interpreter(path)
    runner.allocate_tensors()
    sizes = {it["index"]: it["shape"].prod() * np.dtype(it["dtype"]).itemsize for it in runner.get_tensor_details()}
    operators, owners, lives = runner._get_ops_details(), {}, {}
    for step, operator in enumerate(operators):
        for tensor in operator["inputs"]:
            if owners.get(tensor) in lives:
                lives[owners[tensor]][1] = step
        for tensor in operator["outputs"]:
            owners[tensor] = owners.get(operator["inputs"][0]) if operator["op_name"] == "RESHAPE" else tensor
            if owners[tensor] == tensor:
                lives[tensor] = [step, step]
    for output in runner.get_output_details():
        lives.pop(owners[output["index"]], None)
    return max(
        sum(sizes[it] for it, (first, last) in lives.items() if first <= step <= last) for step in range(len(operators))
    )


def support_bytes(image):
    """All code and constants in a standalone image but the kernels and the weights, and so the board's own too."""
    symbols = call(CLANG.with_name("llvm-nm"), "--print-size", "--radix=d", image).decode()
    found = re.findall(r"^\d+ (\d+) [tTrR] (.+)$", symbols, re.MULTILINE)
    return sum(int(size) for size, name in found if not re.search(r"_k\d+$|^weights_\d+$", name))


def check_on_board(path, folder, board, has_objects):
    inputs = random_inputs(path)
    expected = reference(path, inputs)
    library = Library(path, folder, "--target", f"llvm -mcpu={board.cpu}" if has_objects else "c")
    assert_same(library.run_alone(board, inputs, expected), expected)
    peak, support = (
        peak_of_live_tensors(path),
        support_bytes(library.link(board, "-fno-inline", *library.main(ON_BOARD))),
    )
    print(f"{board}: an arena of {library.arena_bytes} for a peak of {peak}, and {support} bytes of support")
    assert library.arena_bytes <= 1.1 * peak
    assert support < 4096
    with board.running(library.server(board)) as process, serial_line(process) as line:
        assert_same(run(library.archive, inputs, "--rpc-serial", line), expected)
