"""Scheduling a matmul by hand, and keeping the steps."""

import timeit

import kiln
import numpy as np
from kiln import te

A, B, k = te.placeholder((128, 128), name="A"), te.placeholder((128, 128), name="B"), te.reduce_axis(128)
Y = te.compute((128, 128), lambda i, j: te.sum(A[i, k] * B[k, j], axis=k), name="Y")
C = te.compute((128, 128), lambda i, j: te.max(Y[i, j], 0), name="C")
matmul = te.create_prim_func([A, B, C])
a, b = np.random.randn(2, 128, 128).astype("float32")


def measure(label, kernel):
    np.testing.assert_allclose(kernel(a, b), np.maximum(a @ b, 0), atol=1e-4)
    print(f"{label}: {timeit.timeit(lambda: kernel(a, b), number=100) * 1e4:.0f} µs")


sch = kiln.Schedule(matmul)
i, j, r = sch.get_loops("Y")
j0, j1 = sch.split(j, [None, 32])
sch.reorder(j0, r, j1)
sch.reverse_compute_at("C", j0)
measure("tiled", sch.mod["main"])

# Each step is proved. One that could change the result is refused, and changes nothing.
try:
    sch.parallel(r)
except kiln.ScheduleError as refusal:
    print(refusal)

sch.vectorize(j1)
sch.vectorize(sch.get_loops("C")[-1])
sch.decompose_reduction("Y", r)
measure("vectorised", sch.mod["main"])
measure("Kiln's own rules", matmul)

# The trace is text, which `kiln opt --trace` takes too.
sch.trace.show()
again = kiln.Schedule(matmul)
again.replay(sch.trace)
assert again.mod == sch.mod
