"""What `pip install .` calls. Bazel does the work, and reuses whatever the disk cache has."""

import io
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import metadata


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None) -> str:
    if sys.implementation.name != "cpython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise SystemExit("error: Kiln needs CPython, with its GIL")
    target = "wheel_abi3" if sys.version_info >= (3, 12) else "wheel_cp311"
    # pip's checkout is temporary, so no server or output tree may outlast it.
    with tempfile.TemporaryDirectory(prefix="kiln-") as scratch:
        start = ["./bazelw", "--batch", f"--output_base={scratch}/output"]
        subprocess.run([*start, "build", f"--symlink_prefix={scratch}/", f"//tools/python:{target}"], check=True)
        [wheel] = Path(scratch, "bin/tools/python", target).iterdir()
        shutil.copyfile(wheel, Path(wheel_directory, wheel.name))
    return wheel.name


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Any = None) -> str:
    folder = Path(metadata_directory, f"{metadata.stem()}.dist-info")
    folder.mkdir()
    (folder / "METADATA").write_text(metadata.core_metadata())
    (folder / "entry_points.txt").write_text(metadata.entry_points())
    return folder.name


def build_sdist(sdist_directory: str, config_settings: Any = None) -> str:
    name = f"{metadata.stem()}.tar.gz"
    tracked = subprocess.check_output(["git", "ls-files", "-z"]).split(b"\0")[:-1]
    with tarfile.open(Path(sdist_directory, name), "w:gz") as archive:
        for path in map(os.fsdecode, tracked):
            archive.add(path, f"{metadata.stem()}/{path}", recursive=False)
        description = metadata.core_metadata().encode()
        member = tarfile.TarInfo(f"{metadata.stem()}/PKG-INFO")
        member.size = len(description)
        archive.addfile(member, io.BytesIO(description))
    return name
