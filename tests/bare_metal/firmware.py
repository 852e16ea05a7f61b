"""Builds what `kiln compile -f mlf` writes, for this machine or for a board, and runs it."""

import contextlib
import dataclasses
import json
import os
import pty
import select
import subprocess
import tarfile
import threading
import tty
from pathlib import Path

import numpy as np

ROOT = Path.cwd()
KILN = ROOT / "tools/kiln/kiln"
CLANG = (ROOT / "external/toolchain/bin/clang").resolve()
HOST_COMPILERS = [CLANG, (ROOT / "external/gcc/bin/x86_64-conda-linux-gnu-gcc").resolve()]
BOARD_FILES = ROOT / "examples/boards"
STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]


def call(*words, given=b""):
    done = subprocess.run(list(map(str, words)), input=given, capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


@dataclasses.dataclass(frozen=True)
class Board:
    cpu: str
    machine: str

    def __str__(self):
        return self.cpu

    def compiler(self):
        target = ["--no-default-config", "--target=arm-none-eabihf", f"-mcpu={self.cpu}"]
        return [CLANG, *target, *STRICT, "-O2", "-ffreestanding", "-I", BOARD_FILES]

    @contextlib.contextmanager
    def running(self, image):
        quiet = ["-display", "none", "-monitor", "none", "-nic", "none", "-serial", "stdio"]
        command = [ROOT / "external/qemu_boards/bin/qemu-system-arm", "-M", self.machine, *quiet, "-kernel", image]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
            try:
                yield process
            finally:
                process.kill()


BOARDS = [Board("cortex-m4", "mps2-an386"), Board("cortex-m55", "mps3-an547")]

# Reads the inputs, and writes the outputs.
MAIN = """#include "tvmgen_default.h"
{prelude}
{buffers}
static void move(void* data, int bytes, int is_output) {{
  for (unsigned char* byte = data; bytes-- > 0; ++byte) is_output ? (void)PUT(*byte) : (void)(*byte = GET());
}}
{start} {{
  static const struct tvmgen_default_inputs inputs = {{{inputs}}};
  static const struct tvmgen_default_outputs outputs = {{{outputs}}};
  {reads}
  if (tvmgen_default_run(&inputs, &outputs) == 0) {{ {writes} }}
}}
"""
ON_HOST = {"prelude": "#include <stdio.h>\n#define PUT putchar\n#define GET getchar", "start": "int main(void)"}
ON_BOARD = {
    "prelude": '#include "board.h"\n#define PUT kiln_board_write\n#define GET board_read',
    "start": "void board_main(void)",
}


def split(data, like):
    assert len(data) == sum(value.nbytes for value in like.values())
    ends = np.cumsum([value.nbytes for value in like.values()])
    return {
        name: np.frombuffer(data[end - value.nbytes : end], value.dtype).reshape(value.shape)
        for (name, value), end in zip(like.items(), ends, strict=True)
    }


class Library:
    def __init__(self, model, folder, *flags):
        self.folder, self.archive = folder, folder / "model.tar"
        call(KILN, "compile", model, "-f", "mlf", "-o", self.archive, *(flags or ["--target", "c"]))
        with tarfile.open(self.archive) as archive:
            archive.extractall(folder, filter="data")
        self.metadata = json.loads((folder / "metadata.json").read_text())
        self.memory = self.metadata["modules"]["default"]["memory"]["functions"]["main"][0]
        self.arena_bytes = self.memory["workspace_size_bytes"]
        self.code = [*folder.glob("codegen/host/src/*.c"), *folder.glob("codegen/host/lib/*.o")]

    def main(self, platform):
        sizes = {role: [tensor["size"] for tensor in self.memory[role].values()] for role in ("inputs", "outputs")}
        tensors = {role: [(f"{role}_{i}", size) for i, size in enumerate(sizes[role])] for role in sizes}
        text = MAIN.format(
            **platform,
            **{role: ", ".join(name for name, _ in tensors[role]) or "0" for role in tensors},
            buffers="".join(
                f"static uint64_t {name}[{size // 8 + 1}];\n" for name, size in tensors["inputs"] + tensors["outputs"]
            ),
            reads="".join(f"move({name}, {size}, 0);" for name, size in tensors["inputs"]),
            writes="".join(f"move({name}, {size}, 1);" for name, size in tensors["outputs"]),
        )
        (self.folder / "main.c").write_text(text)
        return [self.folder / "main.c", "-I", self.folder / "codegen/host/include"]

    def run_here(self, compiler, inputs, like, flags=("-O2",)):
        call(compiler, *STRICT, *flags, *self.main(ON_HOST), *self.code, "-lm", "-o", self.folder / "main")
        return split(call(self.folder / "main", given=b"".join(value.tobytes() for value in inputs.values())), like)

    def link(self, board, *sources):
        """With no library at all."""
        image = self.folder / "firmware.elf"
        linking = ["-nostdlib", "-fuse-ld=lld", "-T", BOARD_FILES / "board.ld", "-o", image]
        call(*board.compiler(), BOARD_FILES / "board.c", *self.code, *sources, *linking)
        return image

    def run_alone(self, board, inputs, like):
        with board.running(self.link(board, *self.main(ON_BOARD))) as process:
            process.stdin.write(b"".join(value.tobytes() for value in inputs.values()))
            data = b""
            while len(data) < sum(value.nbytes for value in like.values()):
                assert select.select([process.stdout], [], [], 60)[0], "the board is silent"
                data += (more := process.stdout.read(4096))
                assert more, "the emulator has ended"
        return split(data, like)

    def server(self, board):
        runtime = self.folder / "runtime"
        return self.link(board, "-DKILN_SERVE", "-I", runtime, runtime / "kiln_server.c", BOARD_FILES / "serve.c")


@contextlib.contextmanager
def serial_line(process, spoil=lambda data: data):
    """The path of a terminal that leads to the board. All bytes, both ways, pass through `spoil`."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    done = threading.Event()

    def relay():
        routes = {ours: process.stdin.fileno(), process.stdout.fileno(): ours}
        while not done.is_set():
            for source in select.select(list(routes), [], [], 0.05)[0]:
                os.write(routes[source], spoil(os.read(source, 4096)))

    thread = threading.Thread(target=relay)
    thread.start()
    try:
        yield os.ttyname(theirs)
    finally:
        done.set()
        thread.join()
        os.close(ours)
        os.close(theirs)
