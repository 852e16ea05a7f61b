"""What a wheel and a source archive say about the package, from the files at the root of a checkout."""

import re
import tomllib
from pathlib import Path
from typing import Any


def project() -> dict[str, Any]:
    table: dict[str, Any] = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    return table


def version() -> str:
    [number] = map(int, re.findall(r"#define KILN_VERSION (\d+)", Path("runtime/kiln_runtime.h").read_text()))
    return f"{number // 10000}.{number // 100 % 100}.{number % 100}"


def stem() -> str:
    return f"{project()['name'].replace('-', '_')}-{version()}"


def core_metadata() -> str:
    table = project()
    fields = [
        ("Metadata-Version", "2.2"),
        ("Name", table["name"]),
        ("Version", version()),
        ("Summary", table["description"]),
        ("Requires-Python", table["requires-python"]),
        ("Description-Content-Type", "text/markdown"),
        *[("Requires-Dist", requirement) for requirement in table["dependencies"]],
    ]
    for extra, requirements in table["optional-dependencies"].items():
        fields += [("Provides-Extra", extra), *[("Requires-Dist", f'{it}; extra == "{extra}"') for it in requirements]]
    return "".join(f"{key}: {value}\n" for key, value in fields) + "\n" + Path(table["readme"]).read_text()


def entry_points() -> str:
    groups = {"console_scripts": project()["scripts"], **project()["entry-points"]}
    return "\n".join(
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
        for group, entries in groups.items()
    )
