import kiln
import pytest
import torch
from torch.export import Dim

from tests.torch.checks import assert_same, check, export

KERNELS = kiln.parse("""
@T.prim_func
def outer[n, m](A: T.Buffer((n,)), B: T.Buffer((m,)), C: T.Buffer((n, m))):
    for i, j in T.grid(n, m):
        C[i, j] = A[i] * B[j]

@T.prim_func
def halves[n](Sums: T.Buffer((n // 2,)), A: T.Buffer((n,)), Total: T.Buffer((T.max(n, 4) + 1,), "int32")):
    for i in range(n // 2):
        Sums[i] = A[2 * i] + A[2 * i + 1]
    for i in range(T.max(n, 4) + 1):
        Total[i] += 1

@T.prim_func
def count(Out: T.Buffer((n,), "int64"), n: T.int64):
    for i in range(n):
        Out[i] = i
""")

outer, halves, count = (kiln.torch_op(KERNELS[name]) for name in ("outer", "halves", "count"))


def with_kernels(x):
    sums, total = halves(x, torch.zeros(torch.sym_max(x.shape[0], 4) + 1, dtype=torch.int32))
    return outer(x + 1, sums).relu(), total, count(x.shape[0] * 2)


def without_kernels(x):
    sums = x[: len(x) // 2 * 2].view(-1, 2).sum(1)
    return torch.outer(x + 1, sums).relu(), torch.ones(max(len(x), 4) + 1, dtype=torch.int32), torch.arange(len(x) * 2)


def test_runs_in_eager():
    x = torch.randn(14)[::2]
    assert_same(with_kernels(x), without_kernels(x))


@pytest.mark.parametrize(
    ("operator", "arguments"),
    [
        (outer, (torch.randn(3), torch.randn(4))),
        (halves, (torch.randn(6), torch.zeros(7, dtype=torch.int32))),
        (count, (5,)),
    ],
)
def test_passes_opcheck(operator, arguments):
    torch.library.opcheck(operator, arguments)


@pytest.mark.parametrize("backend", ["aot_eager", kiln.torch.backend])
@pytest.mark.filterwarnings("error::kiln.torch.FallbackWarning")
def test_survives_torch_compile(backend):
    torch.compiler.reset()
    fast = torch.compile(with_kernels, backend=backend, dynamic=True, fullgraph=True)
    for x in (torch.randn(7), torch.randn(10)):
        assert_same(fast(x), without_kernels(x))


def test_survives_export_and_becomes_a_call_of_the_kernel():
    check(with_kernels, (torch.randn(7),), (torch.randn(10),), dynamic=[{0: Dim.DYNAMIC}])
    module = kiln.torch.from_exported_program(export(outer, torch.randn(2), torch.randn(3)))
    assert [binding.op for binding in module["main"].bindings] == ["call_tir"]
    assert module["outer"] == KERNELS["outer"]


def test_refuses_other_types_when_run_and_when_traced():
    for attempt in (lambda operator, *inputs: operator(*inputs), export):
        with pytest.raises(TypeError, match="float32"):
            attempt(outer, torch.randn(2).double(), torch.randn(3))
        with pytest.raises(ValueError, match="Total"):
            attempt(halves, torch.randn(6), torch.zeros(3, dtype=torch.int32))


def test_names():
    assert kiln.torch_op(KERNELS["outer"]) is outer
    kiln.torch_op(KERNELS["count"], "kiln_test::count")
    assert_same(torch.ops.kiln_test.count(2), torch.arange(2))
    with pytest.raises(ValueError, match="another kernel"):
        kiln.torch_op(KERNELS["outer"], "kiln_test::count")
    with pytest.raises(ValueError, match="my_library::blur"):
        kiln.torch_op(KERNELS["outer"], "outer")
