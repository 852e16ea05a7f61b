"""One kernel, written as loops and as tensor expressions."""

import numpy as np
from kiln import te
from kiln.script import T


# The decorator reads the function's text. Names from around it, such as `width`, become constants.
def make_dense_relu(width):
    n = te.var("n")

    @T.prim_func
    def dense_relu(A: T.Buffer((n, width)), B: T.Buffer((width, width)), C: T.Buffer((n, width))):
        Y = T.alloc_buffer((n, width))
        for i, j, k in T.grid(n, width, width):
            with T.sblock("Y"):
                vi, vj, vk = T.axis.remap("SSR", [i, j, k])
                with T.init():
                    Y[vi, vj] = T.float32(0)
                Y[vi, vj] = Y[vi, vj] + A[vi, vk] * B[vk, vj]
        for i, j in T.grid(n, width):
            with T.sblock("C"):
                vi, vj = T.axis.remap("SS", [i, j])
                C[vi, vj] = T.max(Y[vi, vj], T.float32(0))

    return dense_relu


written = make_dense_relu(64)

# Tensor expressions say what each element is, and leave the loops to Kiln.
n = te.var("n")
A = te.placeholder((n, 64), name="A")
B = te.placeholder((64, 64), name="B")
k = te.reduce_axis((0, 64))
Y = te.compute((n, 64), lambda i, j: te.sum(A[i, k] * B[k, j], axis=k), name="Y")
C = te.compute((n, 64), lambda i, j: te.max(Y[i, j], 0), name="C")
generated = te.create_prim_func([A, B, C])
generated.show()
assert generated == written

# A call compiles the kernel, with the same rules that schedule a model's operators.
a, b = np.random.rand(5, 64).astype("float32"), np.random.randn(64, 64).astype("float32")
np.testing.assert_allclose(written(a, b), np.maximum(a @ b, 0), atol=1e-4)
