"""Five kernels, each as an ONNX graph and in NumPy. Images have their channels last, which suits both compilers."""

import dataclasses
import pathlib
from collections.abc import Callable

import numpy as np
import onnx
import onnx.parser

from tools.bench.models.case import Array, Case, save_arrays

Shape = tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class Workload:
    x: Shape
    w: Shape | None  # It is a constant, which either compiler may lay out ahead of time.
    nodes: str
    reference: Callable[..., Array]

    def operands(self) -> list[Array]:
        random = np.random.default_rng(0)
        return [random.uniform(-1, 1, shape).astype(np.float32) for shape in (self.x, self.w) if shape]

    def write(self, folder: pathlib.Path) -> Case:
        operands = self.operands()
        y = self.reference(*(it.astype(np.float64) for it in operands)).astype(np.float32)
        graph = f"g (float{list(self.x)} x) => (float{list(y.shape)} y) {{ {self.nodes} }}"
        model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["": 20]>' + graph)
        model.graph.initializer.extend(onnx.numpy_helper.from_array(it, "w") for it in operands[1:])
        case = Case.in_folder(folder)
        onnx.save(model, case.model)
        save_arrays(case.inputs, {"x": operands[0]})
        save_arrays(case.expected, {"y": y})
        return case


def _convolution(x: Shape, w: Shape, stride: int, groups: int) -> Workload:
    """The weights are (height, width, in, out), or (height, width, channel, 1) for groups of one."""

    def reference(image: Array, weights: Array) -> Array:
        padded = np.pad(image, [(0, 0), (1, 1), (1, 1), (0, 0)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))[:, ::stride, ::stride]
        result: Array = np.einsum("nhwcij,ijco->nhw" + "oc"[groups > 1], windows, weights, optimize=True)
        return result

    nodes = f"""
        first = Transpose<perm = [0, 3, 1, 2]>(x)
        filters = Transpose<perm = {[2, 3, 0, 1] if groups > 1 else [3, 2, 0, 1]}>(w)
        result = Conv<strides = [{stride}, {stride}], pads = [1, 1, 1, 1], group = {groups}>(first, filters)
        y = Transpose<perm = [0, 2, 3, 1]>(result)"""
    return Workload(x, w, nodes, reference)


def _softmax(x: Array) -> Array:
    result: Array = np.exp(x) / np.exp(x).sum(-1, keepdims=True)
    return result


WORKLOADS = {
    "gemm": Workload((128, 768), (768, 3072), "y = MatMul(x, w)", np.matmul),
    "batched_gemm": Workload((12, 128, 64), (12, 64, 128), "y = MatMul(x, w)", np.matmul),
    "conv": _convolution((1, 56, 56, 64), (3, 3, 64, 128), stride=2, groups=1),
    "depthwise": _convolution((1, 56, 56, 144), (3, 3, 144, 1), stride=1, groups=144),
    "softmax": Workload((1536, 128), None, "y = Softmax(x)", _softmax),
}
