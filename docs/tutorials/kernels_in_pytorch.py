"""Kiln's kernels in PyTorch, and PyTorch's in Kiln. It needs `torch`."""

from typing import Any

import kiln
import torch
from kiln import relax, te
from kiln.script import R

# A kernel: the squared distance from each of n points to each of m centres.
n, m = te.var("n"), te.var("m")
points = te.placeholder((n, 8), name="points")
centres = te.placeholder((m, 8), name="centres")
k = te.reduce_axis(8)
squares = te.compute((n, m), lambda i, j: te.sum((points[i, k] - centres[j, k]) ** 2, axis=k), name="squares")
kernel = te.create_prim_func([points, centres, squares], name="distances")

# It compiles at its first call, and takes torch tensors without copying them.
x, y = torch.randn(5, 8), torch.randn(3, 8)
expected = torch.cdist(x, y) ** 2
torch.testing.assert_close(kernel(x, y), expected)

# Given its output too, it writes that in place.
out = torch.empty(5, 3)
kernel(x, y, out)
torch.testing.assert_close(out, expected)

# PyTorch's compilers cannot see into such a call. As an operator, the kernel is a node of their graphs.
distances = kiln.torch_op(kernel)


class Nearest(torch.nn.Module):  # type: ignore[misc]
    def forward(self, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        return distances(x, y).argmin(1)


torch.testing.assert_close(torch.compile(Nearest(), backend="aot_eager", fullgraph=True)(x, y), expected.argmin(1))

# When Kiln imports the model, it finds its own kernel again, and the artifact needs neither Python nor PyTorch.
module = kiln.torch.from_exported_program(torch.export.export(Nearest(), (x, y)))
assert "R.call_tir" in module.script()
torch.testing.assert_close(kiln.compile(module)(x, y), expected.argmin(1))


# The other way round, a graph can call PyTorch by a name. The function gets NumPy arrays, and fills the last.
@kiln.register_func("tutorial.log_gamma")
def log_gamma(x: Any, out: Any) -> None:
    torch.lgamma(torch.tensor(x), out=torch.from_numpy(out))


builder = relax.BlockBuilder()
counts = relax.Var("counts", R.Tensor(("n",), "float32"))
with builder.function("main", [counts]):
    logarithms = R.call_dps_packed("tutorial.log_gamma", [counts + 1], counts.type)
    builder.emit_func_output(R.exp(logarithms))

factorial = kiln.compile(builder.get())
torch.testing.assert_close(factorial(torch.tensor([0.0, 3.0, 5.0])), torch.tensor([1.0, 6.0, 120.0]))
