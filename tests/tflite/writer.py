"""Writes TFLite files with LiteRT's own schema."""

import dataclasses

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

NONE, RELU, RELU_N1_TO_1, RELU6, TANH = range(5)
SAME, VALID = range(2)


@dataclasses.dataclass(frozen=True)
class Quantized:
    """A type of codes. Several scales lie along `axis`."""

    scale: float | np.ndarray
    zero: int = 0
    dtype: str = "int8"
    axis: int = 0


def type_code(dtype):
    return getattr(schema.TensorType, np.dtype(dtype).name.upper())


def options(kind, **fields):
    made = getattr(schema, kind + "OptionsT")()
    for name, value in fields.items():
        assert hasattr(made, name), name
        setattr(made, name, value)
    return made


class Graph:
    """Tensors are their indices. The first graph of a model is its main one."""

    def __init__(self, model=None):
        self.model = model or schema.ModelT(version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()])
        self.index = len(self.model.subgraphs)
        self.graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.model.subgraphs.append(self.graph)

    def tensor(self, shape, kind, name=None, **fields):
        name = name or f"t{len(self.graph.tensors)}"
        tensor = schema.TensorT(shape=list(shape), type=type_code(getattr(kind, "dtype", kind)), name=name, **fields)
        if isinstance(kind, Quantized):
            scales = np.atleast_1d(kind.scale).tolist()
            tensor.quantization = schema.QuantizationParametersT(
                scale=scales, zeroPoint=[kind.zero] * len(scales), quantizedDimension=kind.axis
            )
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, shape, kind="float32", name=None, **fields):
        self.graph.inputs.append(self.tensor(shape, kind, name, **fields))
        return self.graph.inputs[-1]

    def constant(self, values, kind="int32"):
        values = np.asarray(values, getattr(kind, "dtype", kind))
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
        return self.tensor(values.shape, kind, buffer=len(self.model.buffers) - 1)

    def apply_all(self, name, inputs, kinds, given=None):
        """Outputs have no shape, since both Kiln and LiteRT infer it."""
        code = getattr(schema.BuiltinOperator, name)
        version = 2 if name == "BROADCAST_TO" else 1
        self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), version=version, builtinCode=code))
        outputs = [self.tensor([], kind) for kind in kinds]
        operator = schema.OperatorT(opcodeIndex=len(self.model.operatorCodes) - 1, inputs=inputs, outputs=outputs)
        if given is not None:
            operator.builtinOptions = given
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(given).__name__[:-1])
        self.graph.operators.append(operator)
        return outputs

    def apply(self, name, inputs, kind="float32", given=None):
        return self.apply_all(name, inputs, [kind], given)[0]

    def returns(self, *outputs):
        self.graph.outputs = list(outputs)
        return self

    def save(self, path):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        path.write_bytes(builder.Output())
        return path
