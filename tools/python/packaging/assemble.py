"""assemble.py MANIFEST FOLDER: lays out the package `kiln`.

As manylinux asks, the bundled libraries get names that nothing else has. The extension shares a process with other
copies of abseil and libstdc++, so the symbols of its libraries get such names too.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

PRIVATE = "kiln_"

# A process must have only one, so the extension takes the system's.
UNWINDER = "libgcc_s.so.1"


class Tools:
    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = {Path(path).name: Path(path).resolve() for path in paths}

    def run(self, tool: str, *arguments: str | Path) -> list[str]:
        return subprocess.check_output([self.paths[tool], *arguments], text=True).splitlines()


def copy(source: str | Path, destination: Path) -> Path:
    destination.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copyfile(source, destination)


def add_binary(tools: Tools, binary: Path, available: Iterable[str], folder: Path) -> list[Path]:
    """Copies to `folder` the libraries that `binary` loads, however indirectly, and returns the copies."""
    unused = {Path(path).name: path for path in available}
    binary.chmod(0o755)
    files = [binary]
    for file in files:
        needed = [name for name in tools.run("patchelf", "--print-needed", file) if name in unused]
        files += [copy(unused.pop(name), folder / (PRIVATE + name)) for name in needed]
    tools.run("llvm-strip", *files)
    libraries = files[1:]
    renamed = [word for it in libraries for word in ["--replace-needed", it.name.removeprefix(PRIVATE), it.name]]
    for file in files:
        tools.run("patchelf", *renamed, file)
        tools.run("patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN/{os.path.relpath(folder, file.parent)}", file)
    for library in libraries:
        tools.run("patchelf", "--set-soname", library.name, library)
    return libraries


def rename_symbols(tools: Tools, extension: Path, libraries: list[Path]) -> None:
    listing = tools.run("llvm-nm", "--dynamic", "--defined-only", "--format=just-symbols", *libraries)
    symbols = {line.partition("@")[0] for line in listing if line and not line.endswith(":")}
    versions = {line.rpartition("@")[2] for line in listing if "@" in line}
    with tempfile.NamedTemporaryFile("w") as names:
        names.writelines(f"{symbol} {PRIVATE}{symbol}\n" for symbol in sorted(symbols - versions))
        names.flush()
        for file in [extension, *libraries]:
            tools.run("patchelf", "--rename-dynamic-symbols", names.name, file)


def main(manifest: str, out: str) -> None:
    parts = json.loads(Path(manifest).read_text())
    tools = Tools(parts["tools"])
    package = Path(out)
    for place, source in parts["sources"].items():
        copy(source, package / place)

    compiler = copy(parts["compiler"][0], package / "bin/kiln")
    libraries = add_binary(tools, compiler, parts["libraries"], package / "lib/kiln")
    digest = hashlib.sha256()
    for file in [compiler, *libraries]:
        digest.update(file.read_bytes())
    (package / "bin/kiln.sha256").write_text(digest.hexdigest())

    extension = copy(parts["extension"][0], package / Path(parts["extension"][0]).name)
    available = [path for path in parts["libraries"] if Path(path).name != UNWINDER]
    rename_symbols(tools, extension, add_binary(tools, extension, available, package / "lib"))


if __name__ == "__main__":
    main(*sys.argv[1:])
