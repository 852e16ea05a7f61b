import kiln
import numpy as np
import pytest
from kiln import nn, relax, te, transform
from kiln.script import R
from numpy.testing import assert_allclose, assert_array_equal

from tests.python.models import dense, expected_dense, random

TOLERANCE = {"rtol": 1e-5, "atol": 1e-5}


def softmax(x):
    k = te.reduce_axis(x.shape[1])
    peak = te.compute(x.shape[:1], lambda i: te.max(x[i, k], axis=k), name="peak")
    powers = te.compute(x.shape, lambda i, j: te.exp(x[i, j] - peak[i]), name="powers")
    total = te.compute(x.shape[:1], lambda i: te.sum(powers[i, k], axis=k), name="total")
    return te.compute(x.shape, lambda *i: powers[i] / total[i[0]], name="softmax")


def numpy_softmax(x):
    return np.exp(x) / np.exp(x).sum(1, keepdims=True)


def test_tensor_expressions_with_symbolic_sizes():
    x = te.placeholder((te.var("n"), te.var()), name="X")
    assert_allclose(te.create_prim_func([x, softmax(x)])(random(3, 37)), numpy_softmax(random(3, 37)), **TOLERANCE)


def test_guards_casts_and_offset_axes():
    a, k = te.placeholder(6, "int32"), te.reduce_axis((-1, 2))
    padded = te.compute(8, lambda i: te.if_then_else((i >= 1) & (i < 7), a[i - 1], 0))
    sums = te.compute(6, lambda i: te.sum(padded[i + 1 + k].astype("float32"), axis=k))
    total = te.compute((), lambda: sums[0] + te.const(0.5))
    results = te.create_prim_func([a, sums, total])([1, 2, 3, 4, 5, 6])
    assert_array_equal(results[0], np.convolve([1, 2, 3, 4, 5, 6], [1, 1, 1], "same"))
    assert results[1] == 3.5


@pytest.mark.parametrize("index", [lambda i: i + 1, lambda i: -1])
def test_refuses_an_index_that_is_certain_to_be_out_of_range(index):
    a = te.placeholder(4, name="A")
    with pytest.raises(kiln.CompileError, match="`A` has 4 elements, but its index reaches"):
        te.create_prim_func([a, te.compute(4, lambda i: a[index(i)])])


def test_equality_is_a_comparison_that_a_run_makes():
    a = te.placeholder(4)
    masked = te.compute(4, lambda i: te.if_then_else((i == 2) | (a[i] != a[i]), -1.0, a[i]))
    assert_array_equal(te.create_prim_func([a, masked])([np.nan, 1, 2, 3]), [-1, 1, -1, 3])

    builder, x = relax.BlockBuilder(), relax.Var("x", R.Tensor(("n",), "float32"))
    with builder.function("main", [x]):
        assert list(map(bool, [x.shape == (-x).shape, x.shape[0] == 3, x == x, x == -x])) == [True, False, True, False]
        with pytest.raises(TypeError, match="only a run can tell"):
            bool(x == 2)
        builder.emit_func_output([R.where(x == 2, x, -x), x.shape[0] == 3])
    y, has_three = builder.get()["main"]([1, 2, 3])
    assert (y.tolist(), has_three) == ([-1, 2, -3], True)


def test_kernels_whose_buffers_share_a_name():
    a, b, out = te.placeholder(2), te.placeholder(2), np.empty(2, np.float32)
    te.create_prim_func([a, b, te.compute(2, lambda i: a[i] - b[i], name="in")])([5, 5], [1, 2], out)
    assert_array_equal(out, [4, 3])


def test_a_graph_keeps_its_kernel_beside_a_namesake():
    a = te.placeholder(2)
    other = te.create_prim_func([a, te.compute(2, lambda i: a[i] * 100)])
    builder, x = relax.BlockBuilder(), relax.Var("x", R.Tensor((2,), "float32"))
    with builder.function("main", [x]):
        builder.emit_func_output(builder.emit_te(lambda x: te.compute(2, lambda i: x[i] + 1), x, name="k"))
    assert_array_equal(kiln.Module({"main": builder.get()["main"], "k": other})["main"]([1, 2]), [2, 3])
    assert_array_equal(builder.get().updated({"k": other})["main"]([1, 2]), [100, 200])


A, K = te.placeholder((4, 4), name="A"), te.reduce_axis(4)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: A[0], "indices|index"),
        (lambda: A[0.5, 0], "integer"),
        (lambda: te.compute(4, lambda i: A[i, K]), "does not run over it"),
        (lambda: te.compute(4, lambda i: 1 if i == 2 else 0), "only a run can tell"),
        (lambda: te.compute(4, lambda i: te.reduce_axis(i + 1)), "can only depend on sizes"),
        (lambda: te.compute(4, lambda i: A[i, i] if i < 2 else 0), "only a run can tell"),
        (lambda: te.compute(4, lambda i: te.sum(A[i, K], K) + 1), "the whole of a `compute`"),
        (lambda: te.compute(4, lambda i: te.sum(A[i, K] > 0, K)), "terms of bool"),
        (lambda: te.compute(4, lambda i: None), "None"),
        (lambda: te.create_prim_func([te.compute(4, lambda i: A[i, i])]), "`A` is read"),
        (lambda: te.placeholder(-1), "negative"),
        (lambda: te.placeholder(1, "real"), "no element type"),
        (lambda: R.nn.relu(1.0), "need a function"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises((kiln.CompileError, TypeError), match=message):
        mistake()


def test_the_builder_makes_what_the_parser_does():
    builder = relax.BlockBuilder()
    x = relax.Var("x", R.Tensor(("n", 4), "float32"))
    with builder.function("main", [x], bounds={"n": (1, 8)}), builder.dataflow():
        y = builder.emit(R.nn.softmax(2 - x, axis=0))
        assert (y.shape, builder.simplify(x.shape[0] <= 8)) == (x.shape, True)
        builder.emit_func_output(builder.emit_output(y))
    assert builder.get() == kiln.parse("""
@R.function
def main(x: R.Tensor(("n", 4), "float32")):
    R.func_attr({"tir_var_lower_bound": {"n": 1}, "tir_var_upper_bound": {"n": 8}})
    return R.nn.softmax(2 - x, axis=0)
""")


def test_graphs_call_tensor_expressions_and_kernels():
    n = te.var("n")
    a = te.placeholder((n, 24))
    negate = te.create_prim_func([a, te.compute(a.shape, lambda i, j: -a[i, j])])
    builder, x = relax.BlockBuilder(), relax.Var("x", R.Tensor((n, 16), "float32"))
    with builder.function("main", [x]):
        hidden = R.call_tir(negate, [random(24) + x @ random(16, 24)], R.Tensor((n, 24), "float32"))
        doubled = R.concat([hidden, hidden])
        builder.emit_func_output({"p": builder.emit_te(softmax, doubled), "rows": doubled.shape[0]})
    p, rows = kiln.compile(builder.get())(random(3, 16))
    assert rows == 6
    assert_allclose(p[3:], numpy_softmax(-(random(3, 16) @ random(16, 24) + random(24))), **TOLERANCE)


def test_an_operators_error_leaves_the_builder_usable():
    builder, x = relax.BlockBuilder(), relax.Var("x", R.Tensor((2, 3), "float32"))
    with builder.function("main", [x]):
        with pytest.raises(kiln.CompileError, match=r"^R\.matmul: "):
            x @ x
        with pytest.raises(kiln.CompileError, match=r"but it has `R\.nn\.relu`"):
            R.relu(x)
        builder.emit_func_output(-x)
    assert_array_equal(builder.get()["main"](random(2, 3)), -random(2, 3))
    with pytest.raises(kiln.CompileError), builder.function("borrows"):
        builder.emit_func_output(x + 1)
    assert list(builder.get()) == ["main"]


class Net(nn.Module):
    def __init__(self):
        self.embed = nn.Embedding(10, 8)
        self.layers = nn.Sequential(nn.LayerNorm(8), nn.Linear(8, 8), nn.SiLU(), nn.RMSNorm(8))
        self.head = nn.Linear(8, 10, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, ids):
        return self.head(self.layers(self.embed(ids)))


def test_layers_export_with_their_weights_as_inputs_or_constants():
    net, ids, spec = Net(), np.array([3, 1, 4]), {"forward": {"ids": R.Tensor(("n",), "int64")}}
    module, parameters = net.export(spec)
    state = {name: random(*parameter.shape, seed=seed) for seed, (name, parameter) in enumerate(parameters)}
    assert list(state)[:3] == ["embed.weight", "layers.0.weight", "layers.0.bias"]
    table, gain, offset, weight, bias, scale = state.values()
    h = table[ids]
    h = ((h - h.mean(1, keepdims=True)) / np.sqrt(h.var(1, keepdims=True) + 1e-5) * gain + offset) @ weight.T + bias
    h = h / (1 + np.exp(-h))
    expected = h / np.sqrt((h * h).mean(1, keepdims=True) + np.finfo(np.float32).eps) * scale @ table.T
    assert_allclose(kiln.compile(module)(ids, **state), expected, **TOLERANCE)

    with pytest.raises(ValueError, match=r"`layers\.0\.bias`: expected float32\[8\]"):
        net.load_state_dict(state | {"layers.0.bias": random(9)})
    net.load_state_dict(state)
    module, parameters = net.export(spec)
    assert parameters == []
    assert_allclose(kiln.compile(module)(ids), expected, **TOLERANCE)


def test_a_convolution_layer():
    layer = nn.Conv2D(2, 3, 2, stride=2)
    layer.load_state_dict({"weight": random(3, 2, 2, 2), "bias": random(3)})
    module, _ = layer.export({"forward": {"x": R.Tensor((1, 2, 4, 4), "float32")}})
    patches = random(1, 2, 4, 4).reshape(2, 2, 2, 2, 2)
    expected = np.einsum("chawb,ocab->ohw", patches, random(3, 2, 2, 2)) + random(3)[:, None, None]
    assert_allclose(module["main"](random(1, 2, 4, 4))[0], expected, **TOLERANCE)


class DropBias(relax.Mutator):
    def visit(self, binding):
        if binding.op == "nn.relu" and (producer := self.producer(binding.args[0])).op == "add":
            assert_array_equal(self.producer(producer.args[1]).attrs["value"], random(24))
            return R.abs(producer.args[0])
        return None


def test_a_pipeline_mixes_python_and_built_in_passes():
    seen = []

    def spy(module):
        seen.extend(binding.op for binding in module["main"].bindings)
        return module

    pipeline = transform.Sequential(["fold-constants", DropBias(), "optimization", "fuse", spy])
    y, _ = kiln.compile(dense(), pipeline=pipeline)(random(3, 16))
    assert_allclose(y, np.abs(random(3, 16) @ random(16, 24)), **TOLERANCE)
    assert set(seen) == {"const", "call_tir"}


def test_a_mutator_keeps_loops_checks_and_sizes_from_data():
    class Nothing(relax.Mutator):
        def visit(self, binding):
            return R.negative(binding.args[0]) if binding.op == "negative" else None

    module = kiln.parse("""
@R.function
def main(x: R.Tensor(("n",), "float32"), count: R.Tensor((), "int64")):
    size = R.read_sizes(count)
    assert size < 9
    y = -R.full((size,), 2.0)
    def step(i, h):
        return h + R.sum(y)
    return -R.loop(step, (x,), trip_count=size)
""")
    assert Nothing()(module) == module


def test_bad_passes_are_refused():
    class Widen(relax.Mutator):
        def visit(self, binding):
            return binding.args[0].astype("float64") if binding.op == "nn.relu" else None

    module = kiln.from_onnx(dense())
    with pytest.raises(kiln.CompileError, match="the types must stay"):
        Widen()(module)
    with pytest.raises(kiln.CompileError, match="no-such-pass"):
        transform.builtin("no-such-pass")(module)
    with pytest.raises(TypeError, match="not a module"):
        kiln.compile(module, pipeline=lambda module: None)
    assert_allclose(module["main"](random(1, 16))[0], expected_dense(random(1, 16)), **TOLERANCE)
