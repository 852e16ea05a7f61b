"""Writes seeds for the fuzzer into FOLDER: each operator of the tests' models by itself, and the small models whole.

./bazelw exec litert python -m tests.tflite.seeds FOLDER MODEL...
"""

import copy
import sys
from pathlib import Path

from ai_edge_litert import schema_py_generated as schema

from tests.tflite.harness import interpreter
from tests.tflite.writer import Graph

LARGEST_BYTES = 4096


def alone(model, operator, shapes):
    graph = Graph()
    graph.model.operatorCodes = [model.operatorCodes[operator.opcodeIndex]]
    operator = copy.copy(operator)

    def adopt(index, is_input):
        if index < 0:
            return index
        tensor = copy.copy(model.subgraphs[0].tensors[index])
        tensor.shape = shapes.get(index, tensor.shape)
        graph.model.buffers.append(model.buffers[tensor.buffer])
        tensor.buffer = len(graph.model.buffers) - 1
        if is_input and graph.model.buffers[-1].data is None and not tensor.isVariable:
            graph.graph.inputs.append(len(graph.graph.tensors))
        graph.graph.tensors.append(tensor)
        return len(graph.graph.tensors) - 1

    operator.opcodeIndex = 0
    operator.inputs = [adopt(index, is_input=True) for index in operator.inputs]
    operator.outputs = [adopt(index, is_input=False) for index in operator.outputs]
    graph.graph.operators = [operator]
    return graph.returns(*operator.outputs)


def main(folder, *paths):
    for number, path in enumerate(paths):
        model, runner = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0), interpreter(path)
        runner.allocate_tensors()
        shapes = {tensor["index"]: tensor["shape"] for tensor in runner.get_tensor_details()}
        (folder / f"{number}").write_bytes(path.read_bytes())
        for index, operator in enumerate(model.subgraphs[0].operators):
            alone(model, operator, shapes).save(folder / f"{number}_{index}")
    for seed in folder.iterdir():
        if seed.stat().st_size > LARGEST_BYTES and seed.name.replace("_", "").isdigit():
            seed.unlink()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
