"""write_wheel.py PACKAGE TAG FOLDER: writes a wheel whose bytes depend on nothing but the files' contents."""

import os
import sys
import zipfile
from pathlib import Path

from wheel.wheelfile import WheelFile

sys.path.insert(0, str(Path(__file__).parent))
import metadata


def add(wheel: WheelFile, name: str, contents: bytes) -> None:
    member = zipfile.ZipInfo(name)
    member.compress_type = zipfile.ZIP_DEFLATED
    member.external_attr = (0o100755 if contents.startswith(b"\x7fELF") else 0o100644) << 16
    wheel.writestr(member, contents)


def main(package: str, tag: str, out: str) -> None:
    os.environ["SOURCE_DATE_EPOCH"] = "0"
    with WheelFile(Path(out, f"{metadata.stem()}-{tag}.whl"), "w") as wheel:
        for file in sorted(Path(package).rglob("*")):
            if file.is_file():
                add(wheel, f"kiln/{file.relative_to(package)}", file.read_bytes())
        for name, text in {
            "METADATA": metadata.core_metadata(),
            "WHEEL": f"Wheel-Version: 1.0\nGenerator: kiln\nRoot-Is-Purelib: false\nTag: {tag}\n",
            "entry_points.txt": metadata.entry_points(),
        }.items():
            add(wheel, f"{metadata.stem()}.dist-info/{name}", text.encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
