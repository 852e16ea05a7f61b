"""archive.py MANIFEST OUT: writes a release's .tar.gz, whose bytes depend on nothing but the files' contents.

The manifest maps each path in the release to its source. A file that ends in .in loses that and gets the version.
"""

import gzip
import io
import json
import pathlib
import re
import sys
import tarfile

# Higher levels take much longer over LLVM's library, and gain little.
COMPRESSION = 3


def read_version(header: pathlib.Path) -> str:
    [number] = map(int, re.findall(r"#define KILN_VERSION (\d+)", header.read_text()))
    return f"{number // 10000}.{number // 100 % 100}.{number % 100}"


def add(archive: tarfile.TarFile, place: str, source: pathlib.Path, version: str) -> None:
    contents = source.read_bytes()
    if place.endswith(".in"):
        contents = contents.replace(b"@VERSION@", version.encode())
    member = tarfile.TarInfo(str(pathlib.PurePosixPath(f"kiln-{version}", place.removesuffix(".in"))))
    member.size = len(contents)
    member.mode = 0o755 if contents.startswith(b"\x7fELF") else 0o644
    archive.addfile(member, io.BytesIO(contents))


def main(manifest: str, out: str) -> None:
    sources = {place: pathlib.Path(path) for place, path in json.loads(pathlib.Path(manifest).read_text()).items()}
    version = read_version(sources["include/kiln/runtime.h"])
    with (
        pathlib.Path(out).open("wb") as file,
        gzip.GzipFile("", "wb", COMPRESSION, file, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as archive,
    ):
        for place, source in sorted(sources.items()):
            add(archive, place, source, version)


if __name__ == "__main__":
    main(*sys.argv[1:])
