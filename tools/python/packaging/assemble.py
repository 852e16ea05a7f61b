"""assemble.py MANIFEST FOLDER: lays out the package `kiln`.

The compiler is a program of its own, so its libraries only have to lie beside it. The extension shares a process with
other copies of abseil and libstdc++, so its libraries and every symbol of theirs get names that nothing else has.
"""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

PRIVATE = "kiln_"

# A process must have one unwinder, and every manylinux system has this one.
FROM_THE_SYSTEM = {"libgcc_s.so.1"}


class Tools:
    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = {Path(path).name: Path(path).resolve() for path in paths}

    def run(self, tool: str, *arguments: str | Path) -> list[str]:
        return subprocess.check_output([self.paths[tool], *arguments], text=True).splitlines()


def copy(source: str | Path, destination: Path) -> Path:
    destination.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copyfile(source, destination)


def add_binary(tools: Tools, binary: Path, available: Iterable[str], folder: Path, prefix: str = "") -> list[Path]:
    """Copies to `folder` the libraries that `binary` loads, however indirectly, and returns the copies."""
    unused = {Path(path).name: path for path in available if Path(path).name not in FROM_THE_SYSTEM}
    binary.chmod(0o755)
    files = [binary]
    for file in files:
        needed = [name for name in tools.run("patchelf", "--print-needed", file) if name in unused]
        files += [copy(unused.pop(name), folder / (prefix + name)) for name in needed]
    tools.run("llvm-strip", *files)
    return files[1:]


def make_private(tools: Tools, extension: Path, libraries: list[Path]) -> None:
    listing = tools.run("llvm-nm", "--dynamic", "--defined-only", "--format=just-symbols", *libraries)
    symbols = {line.partition("@")[0] for line in listing if line and not line.endswith(":")}
    versions = {line.rpartition("@")[2] for line in listing if "@" in line}
    renamed = [word for it in libraries for word in ["--replace-needed", it.name.removeprefix(PRIVATE), it.name]]
    with tempfile.NamedTemporaryFile("w") as names:
        names.writelines(f"{symbol} {PRIVATE}{symbol}\n" for symbol in sorted(symbols - versions))
        names.flush()
        for file in [extension, *libraries]:
            tools.run("patchelf", "--rename-dynamic-symbols", names.name, file)
            tools.run("patchelf", *renamed, file)
    for library in libraries:
        tools.run("patchelf", "--set-soname", library.name, library)
        tools.run("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", library)
    tools.run("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/lib", extension)


def main(manifest: str, out: str) -> None:
    parts = json.loads(Path(manifest).read_text())
    tools = Tools(parts["tools"])
    package = Path(out)
    for place, source in parts["sources"].items():
        copy(source, package / place)

    compiler = copy(parts["compiler"][0], package / "bin/kiln")
    libraries = add_binary(tools, compiler, parts["compiler_libraries"], package / "lib/kiln")
    digest = hashlib.sha256()
    for file in [compiler, *libraries]:
        digest.update(file.read_bytes())
    (package / "bin/kiln.sha256").write_text(digest.hexdigest())

    extension = copy(parts["extension"][0], package / Path(parts["extension"][0]).name)
    make_private(tools, extension, add_binary(tools, extension, parts["extension_libraries"], package / "lib", PRIVATE))


if __name__ == "__main__":
    main(*sys.argv[1:])
