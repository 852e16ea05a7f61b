"""Leaves to PyTorch the views that a graph ends in.

Kiln's results are new, contiguous tensors, but the code around a graph counts on the strides and the aliases that
eager PyTorch would give.
"""

import operator
from collections.abc import Callable
from typing import Any

import torch

from kiln.errors import UnsupportedError
from kiln.torch._convert.tensors import inverse
from kiln.torch._strides import memory_order
from kiln.torch._symbols import static


def _is_view(node: torch.fx.Node) -> bool:
    if node.target is operator.getitem:
        return _is_view(node.args[0])
    return isinstance(node.target, torch._ops.OpOverload) and bool(node.target.is_view)


def _is_size_arithmetic(node: torch.fx.Node) -> bool:
    is_size = isinstance(node.meta.get("val"), torch.SymInt | torch.SymFloat | torch.SymBool)
    return is_size and node.target is not operator.getitem and not _reads_data(node)


def _reads_data(node: torch.fx.Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and node.target is not torch.ops.aten.sym_size.int


def _laid_out(graph: torch.fx.Graph, result: torch.fx.Node, example: Any) -> torch.fx.Node:
    if not isinstance(example, torch.Tensor):
        return graph.call_method("item", (result,))
    order = memory_order(example)
    if order is None or static(example.storage_offset()) != 0:
        raise UnsupportedError("a result has gaps in memory")
    if order == sorted(order):
        return result
    dense = graph.call_method("contiguous", (graph.call_method("permute", (result, order)),))
    return graph.call_method("permute", (dense, inverse(order)))


def split_off_views(graph: torch.fx.Graph) -> tuple[list[torch.fx.Node], Callable[..., Any]]:
    """The nodes that Kiln must compute, and a function from the inputs and those to the graph's results."""
    rest = torch.fx.Graph()
    inputs, results = rest.placeholder("inputs"), rest.placeholder("results")
    positions = {node: position for position, node in enumerate(graph.find_nodes(op="placeholder"))}
    computed: list[torch.fx.Node] = []
    copies: dict[torch.fx.Node, torch.fx.Node] = {}

    def copy(node: torch.fx.Node) -> torch.fx.Node:
        if node in copies:
            return copies[node]
        if node in positions:
            copies[node] = rest.call_function(operator.getitem, (inputs, positions[node]))
        elif _is_view(node) or _is_size_arithmetic(node):
            copies[node] = rest.node_copy(node, copy)
        else:
            result = rest.call_function(operator.getitem, (results, len(computed)))
            computed.append(node)
            copies[node] = _laid_out(rest, result, node.meta["val"])
        return copies[node]

    rest.output(torch.fx.node.map_arg(graph.output_node().args[0], copy))
    return computed, torch.fx.GraphModule({}, rest).forward
