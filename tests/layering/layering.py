"""The order of the layers, checked against Bazel's build graph."""

import collections
import dataclasses
import json
import pathlib
import subprocess
from collections.abc import Iterator

MAY_USE = {
    "ffi": set[str](),
    "ir": {"ffi"},
    "arith": {"ffi", "ir"},
    "tir": {"ffi", "ir", "arith"},
    "relax": {"ffi", "ir", "arith", "tir"},
    "codegen": {"ffi", "ir", "arith", "tir"},
    "runtime": {"ffi"},
    "rpc": {"ffi", "runtime"},
    "tools": {"ffi", "ir", "arith", "tir", "relax", "codegen", "runtime", "rpc"},
}
NOT_LAYERS = {"", "docs", "examples", "tests", "third_party"}

# An application or a server that only runs models links these layers, and must get none of these libraries with them.
LEAN_LAYERS = {"ffi", "runtime", "rpc"}
HEAVY_LIBRARIES = {f"@toolchain//:{name}" for name in ["absl", "lld", "llvm", "onnx", "protobuf"]}


@dataclasses.dataclass(frozen=True)
class Target:
    inputs: list[str]
    testonly: bool


Graph = dict[str, Target]


def query_graph(workspace: pathlib.Path, output_base: pathlib.Path) -> Graph:
    """Returns every rule of the workspace with its direct inputs, under all branches of every `select`."""
    # Not `//...`, which would follow the bazel-* links into another server's outputs.
    tops = [path.name for path in workspace.iterdir() if not path.is_symlink() and any(path.glob("**/BUILD*"))]
    patterns = " + ".join(["//:all", *(f"//{top}/..." for top in tops if not top.startswith("."))])
    command = [str(workspace / "bazelw"), "--batch", f"--output_base={output_base}", "query", patterns]
    output = subprocess.check_output([*command, "--output=streamed_jsonproto"], cwd=workspace, text=True)
    graph = {}
    for line in output.splitlines():
        rule = json.loads(line)["rule"]
        testonly = any(field["name"] == "testonly" and field.get("booleanValue") for field in rule["attribute"])
        graph[rule["name"]] = Target(rule.get("ruleInput", []), testonly)
    return graph


def top_directory(label: str) -> str | None:
    """Returns `tir` for //tir/ir:stmt, and None for a label in another repository."""
    return label[2:].split(":")[0].split("/")[0] if label.startswith("//") else None


def _may_reach(graph: Graph, source: str, destination: str) -> bool:
    layer, top = top_directory(source), top_directory(destination)
    if top is None:
        return layer not in LEAN_LAYERS or graph[source].testonly or destination not in HEAVY_LIBRARIES
    return layer is not None and top in MAY_USE[layer] | {layer, "", "docs", "examples", "third_party"}


def _forbidden_paths(graph: Graph, source: str) -> Iterator[str]:
    paths = {source: source}
    queue = collections.deque([source])
    while queue:
        label = queue.popleft()
        if not _may_reach(graph, source, label):
            yield paths[label]
        elif label in graph:
            for dependency in graph[label].inputs:
                if dependency not in paths:
                    paths[dependency] = f"{paths[label]} -> {dependency}"
                    queue.append(dependency)


def find_violations(graph: Graph) -> list[str]:
    """Returns each target that lies in no layer, and a shortest chain for each dependency that is not allowed."""
    violations: list[str] = []
    for label in sorted(graph):
        top = top_directory(label)
        if top in MAY_USE:
            violations += _forbidden_paths(graph, label)
        elif top not in NOT_LAYERS:
            violations.append(f"{label} is in no layer")
    return violations
