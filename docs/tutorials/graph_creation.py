"""One graph, written as a script, with the block builder, and as layers."""

import kiln
import numpy as np
from kiln import nn, relax, te
from kiln.script import I, R, T

n = I.dynamic("n")
weight = np.random.randn(16, 32).astype("float32")


@I.ir_module
class Scripted:
    @T.prim_func
    def cube(A: T.Buffer((n, 32)), B: T.Buffer((n, 32))):
        for i, j in T.grid(n, 32):
            B[i, j] = A[i, j] * A[i, j] * A[i, j]

    @R.function
    def main(x: R.Tensor((n, 16), "float32")):
        hidden = R.tanh(R.matmul(x, weight))
        return R.call_tir(Scripted.cube, (hidden,), R.Tensor((n, 32), "float32"))


def cube(a):
    return te.compute(a.shape, lambda i, j: a[i, j] * a[i, j] * a[i, j])


# With a builder, Python runs, so its loops and conditions can shape the graph. Each value knows its shape at once.
builder = relax.BlockBuilder()
x = relax.Var("x", R.Tensor((n, 16), "float32"))
with builder.function("main", [x]):
    hidden = R.tanh(x @ weight)
    assert hidden.shape[1] == 32
    builder.emit_func_output(builder.emit_te(cube, hidden))


class Layer(nn.Module):
    def __init__(self):
        self.weight = nn.Parameter((16, 32), data=weight)

    def forward(self, x):
        return nn.tensor_expr_op(cube, "cube", [R.tanh(x @ self.weight)])


exported, _ = Layer().export({"forward": {"x": R.Tensor((n, 16), "float32")}})

data = np.random.randn(3, 16).astype("float32")
for module in [Scripted, builder.get(), exported]:
    assert set(module) == {"cube", "main"}
    np.testing.assert_allclose(kiln.compile(module)(data), np.tanh(data @ weight) ** 3, atol=1e-4)
