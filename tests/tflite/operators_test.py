"""Each operator against LiteRT's reference kernels. One model holds many cases, since each costs a compilation."""

import itertools

import numpy as np
import pytest

from tests.tflite.harness import RefusedError, assert_same, check, kiln, random_inputs, reference, run
from tests.tflite.networks import Network, keyword_spotter
from tests.tflite.writer import NONE, RELU, RELU6, RELU_N1_TO_1, SAME, VALID, Graph, Quantized, options

TYPES = ["float32", "int8", "uint8"]
ACTIVATIONS = [NONE, RELU, RELU6, RELU_N1_TO_1]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "model.tflite"


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("flags", [[], ["--target", "x86-64"], ["--device", "interpreter"]])
def test_a_network(file, dtype, flags):
    check(keyword_spotter(dtype, 8, 1, has_residual=True).save(file), None, *flags)


def test_mixed_precision_leaves_codes_alone(file):
    check(keyword_spotter("int8", 8, 1).save(file), None, "--mixed-precision")


@pytest.mark.parametrize("dtype", TYPES)
def test_convolutions(file, dtype):
    net = Network(dtype)
    x, odd = net.data(2, 11, 14, 12), net.data(1, 9, 8, 3)
    outputs = [
        net.conv(x, (20, 3, 3, 12)),
        net.conv(x, (7, 2, 5, 12), (2, 3), SAME, RELU6),
        net.conv(x, (16, 3, 2, 12), (1, 1), VALID, NONE, (2, 3)),
        net.conv(x, (33, 1, 1, 12), activation=RELU_N1_TO_1),
        net.conv(x, (6, 3, 3, 4)),
        net.conv(odd, (8, 3, 3, 3), (2, 2)),
        net.conv(x, (1, 3, 3, 12), (2, 1), is_depthwise=True),
        net.conv(x, (1, 5, 3, 24), (1, 1), VALID, RELU6, (1, 2), is_depthwise=True),
    ]
    for padding, shape in [(SAME, [1, 18, 24, 5]), (SAME, [1, 17, 22, 5]), (VALID, [1, 19, 25, 5])]:
        weights, bias = net.weights(odd, (5, 3, 4, 3))
        given = options("TransposeConv", padding=padding, strideH=2, strideW=3)
        outputs.append(net.apply("TRANSPOSE_CONV", [net.constant(shape), weights, odd, bias], net.kind(), given))
    check(net.returns(*outputs).save(file))


@pytest.mark.parametrize("dtype", TYPES)
def test_matrix_products(file, dtype):
    net = Network(dtype)
    x = net.data(3, 50, 40)
    outputs = [net.dense(x, (70, 40)), net.dense(x, (9, 80), per_channel=False, fusedActivationFunction=RELU)]
    outputs.append(net.dense(x, (33, 40), keepNumDims=True))
    for left, right in itertools.product([False, True], repeat=2) if dtype != "uint8" else []:
        other = net.data(*((1, 6, 50 if left else 40) if right else (3, 50 if left else 40, 6)))
        outputs.append(
            net.apply("BATCH_MATMUL", [x, other], net.kind(60), options("BatchMatMul", adjX=left, adjY=right))
        )
    check(net.returns(*outputs).save(file))


@pytest.mark.parametrize("step", [2, 6, 10, 14, 98, 1e-3, 1e5])
def test_a_fully_connected_layer_breaks_ties_as_doubles_do(file, step):
    graph = Graph()
    x, weights = graph.input((256, 1), Quantized(1), "x"), graph.constant(np.arange(-127, 128)[:, None], Quantized(1))
    y = graph.apply("FULLY_CONNECTED", [x, weights, -1], Quantized(step, 3), options("FullyConnected"))
    check(graph.returns(y).save(file), {"x": np.arange(-128, 128, dtype=np.int8)[:, None]})


def test_extreme_codes_do_not_saturate_a_sum(file):
    graph = Graph()
    x = graph.input((1, 4, 4, 512), Quantized(1, -128), "x")
    weights = graph.constant(
        np.broadcast_to(np.array([127, -127] * 8).reshape(16, 1, 1, 1), (16, 3, 3, 512)), Quantized(1)
    )
    bias = graph.constant(np.zeros(16), Quantized(1, 0, "int32"))
    y = graph.apply("CONV_2D", [x, weights, bias], Quantized(1.5e6), options("Conv2D", strideH=1, strideW=1))
    check(graph.returns(y).save(file), {"x": np.full((1, 4, 4, 512), 127, np.int8)})


@pytest.mark.parametrize("dtype", TYPES)
def test_pooling_and_reductions(file, dtype):
    net = Network(dtype)
    x, outputs = net.data(2, 9, 12, 10), []
    for name in ["MAX_POOL_2D", "AVERAGE_POOL_2D"] + ["L2_POOL_2D"] * (dtype == "float32"):
        outputs += [
            net.pool(name, x, (3, 2), (2, 3), SAME, RELU6),
            net.pool(name, x, (2, 2), (2, 2)),
            net.pool(name, x, (4, 5), padding=SAME),
        ]
    for axes, keeps in [([1, 2], True), ([-1], False), ([0, 2, 2], False)]:
        inputs, given = [x, net.constant(axes)], options("Reducer", keepDims=keeps)
        outputs += [net.apply(name, inputs, net.kind(reach), given) for name, reach in [("MEAN", 2), ("SUM", 60)]]
        outputs += [net.apply(name, inputs, net.kind_of(x), given) for name in ["MEAN", "REDUCE_MAX", "REDUCE_MIN"]]
    outputs.append(net.apply("ARG_MAX", [x, net.constant(-1)], "int64", options("ArgMax", outputType=4)))
    outputs.append(net.apply("ARG_MIN", [x, net.constant([1])], "int32", options("ArgMin", outputType=2)))
    outputs += net.apply_all("TOPK_V2", [x, net.constant(3)], [net.kind_of(x), "int32"])
    check(net.returns(*outputs).save(file))


@pytest.mark.parametrize("dtype", TYPES)
def test_arithmetic(file, dtype):
    net = Network(dtype)
    a, b, outputs = net.data(3, 200, 1), net.data(1, 150), []
    for name, activation in itertools.product(["Add", "Sub", "Mul"], ACTIVATIONS):
        outputs.append(net.apply(name.upper(), [a, b], net.kind(8), options(name, fusedActivationFunction=activation)))
    for name in ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]:
        outputs.append(net.apply(name, [a, b], "bool"))
    alike = net.input((1, 150), net.kind_of(a))
    outputs += [net.apply("SELECT_V2", [outputs[-1], a, alike], net.kind_of(a))]
    outputs += [net.apply(name, [a, alike], net.kind_of(a)) for name in ["MAXIMUM", "MINIMUM"]]
    outputs += [net.apply("PRELU", [net.data(2, 30, 40, 9), net.input((1, 1, 9), net.kind(1))], net.kind())]
    if dtype != "uint8":
        outputs.append(net.apply("SQUARED_DIFFERENCE", [a, b], net.kind(30)))
    check(net.returns(*outputs).save(file))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("reach", [0.5, 4, 40])
def test_activations(file, dtype, reach):
    net = Network(dtype)
    x = net.input((40, 100), net.kind(reach))
    names = ["RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH"] + ["ABS", "ELU", "EXP"] * (dtype != "uint8")
    outputs = [net.apply(name, [x], net.kind(reach)) for name in names]
    outputs += [
        net.apply("LEAKY_RELU", [x], net.kind(reach), options("LeakyRelu", alpha=alpha)) for alpha in (0.1, 1.7)
    ]
    outputs += [net.apply("GELU", [x], net.kind(reach), options("Gelu", approximate=flag)) for flag in (False, True)]
    outputs += [net.softmax(x), net.softmax(x, 0.3), net.softmax(net.input((500, 3), net.kind(reach)))]
    offset = 128 * (dtype == "uint8")
    for name, scale, zero in [("LOGISTIC", 1 / 256, offset - 128), ("TANH", 1 / 128, offset)]:
        outputs.append(net.apply(name, [x], dtype if dtype == "float32" else Quantized(scale, zero, dtype)))
    if dtype != "uint8":
        positive = dtype if dtype == "float32" else Quantized(reach / 100, -128)
        y = net.apply("ABS", [x], positive)
        outputs += [net.apply(name, [y], net.kind()) for name in ["RSQRT", "LOG"]]
    check(net.returns(*outputs).save(file))


@pytest.mark.parametrize("count", [513, 1500, 4096, 8192])
def test_a_flat_softmax_on_which_litert_aborts(file, count):
    net = Network("int8")
    net.returns(net.softmax(net.input((1, count), Quantized(0.1, 0), "x"))).save(file)
    [got] = run(file, {"x": np.ones((1, count), np.int8)}).values()
    assert (got == -128).all()  # Each share is less than half a code.


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_conversions(file, dtype):
    net = Network(dtype)
    x, codes = net.input((4000,), name="x"), net.data(1000)
    outputs = [net.apply("QUANTIZE", [x], kind) for kind in (net.kind(), Quantized(0.25, 7, dtype))]
    outputs += [net.apply("QUANTIZE", [codes], Quantized(scale, 5, to)) for scale in (0.01, 0.07) for to in TYPES[1:]]
    outputs += [net.apply("DEQUANTIZE", [codes]), net.apply("DEQUANTIZE", [net.constant([1.5, -2], "float16")])]
    outputs.append(net.apply("CAST", [x], "int32"))
    inputs = random_inputs(net.returns(*outputs).save(file))
    inputs["x"][:800] = np.arange(-400, 400) / 8
    check(file, inputs)


def test_what_takes_only_plain_numbers(file):
    net = Network("float32")
    x, y, whole = net.data(2, 5, 6, 7), net.data(7), net.constant([[-7], [7], [6]])
    names = ["CEIL", "COS", "FLOOR", "NEG", "ROUND", "SIGN", "SIN", "SQRT", "SQUARE", "LOG_SOFTMAX", "ZEROS_LIKE"]
    outputs = [net.apply(name, [x]) for name in names] + [net.apply("ADD_N", [x, x, x])]
    outputs += [net.apply(name, [x, y]) for name in ["FLOOR_DIV", "FLOOR_MOD", "POW"]]
    outputs += [
        net.apply(name, [whole, net.constant([2, -3])], "int32") for name in ["FLOOR_DIV", "FLOOR_MOD", "BITWISE_XOR"]
    ]
    outputs += [
        net.apply("DIV", [x, y], given=options("Div")),
        net.apply("L2_NORMALIZATION", [x], given=options("L2Norm")),
    ]
    outputs.append(net.apply("CUMSUM", [x, net.constant(2)], given=options("Cumsum", exclusive=True, reverse=True)))
    outputs.append(net.apply("REDUCE_PROD", [x, net.constant([1])], given=options("Reducer")))
    flags, rows = net.input((3, 4), "bool"), net.input((2,), "bool")
    outputs += [
        net.apply(name, [flags, net.constant([0])], "bool", options("Reducer")) for name in ["REDUCE_ALL", "REDUCE_ANY"]
    ]
    other = net.apply("LOGICAL_NOT", [net.input((4,), "bool")], "bool")
    outputs += [net.apply(name, [flags, other], "bool") for name in ["LOGICAL_AND", "LOGICAL_OR"]]
    outputs.append(net.apply("SELECT", [rows, x, outputs[0]]))
    given = options("Conv3D", strideD=2, strideH=1, strideW=3, dilationHFactor=2)
    outputs.append(net.apply("CONV_3D", [net.data(1, 5, 6, 7, 3), *net.weights(x, (2, 3, 2, 3, 4), 4)], given=given))
    check(net.returns(*outputs).save(file))


@pytest.mark.parametrize("dtype", TYPES)
def test_movement(file, dtype):
    net = Network(dtype)
    x, outputs = net.data(4, 6, 8, 12), []
    kind, ints = net.kind_of(x), net.constant

    def add(name, *operands, given=None):
        outputs.append(net.apply(name, [x, *map(ints, operands)], kind, given))
        return outputs[-1]

    add("RESHAPE", [8, -1, 3])
    add("RESHAPE", given=options("Reshape", newShape=[-1, 12]))
    add("TRANSPOSE", [2, 0, -1, 1])
    add("TILE", [1, 2, 1, 3])
    add("BROADCAST_TO", [2, 4, 6, 8, 12])
    add("REVERSE_V2", [2])
    add("SLICE", [1, 0, 2, 3], [2, -1, 3, -1])
    add("PAD", [[0, 1], [2, 0], [1, 1], [0, 3]])
    add("GATHER", [[5, 0], [2, 2]], given=options("Gather", axis=-2))
    add("GATHER", [[5, 0], [2, 2], [1, 3], [0, 4]], given=options("Gather", axis=1, batchDims=1))
    add("GATHER_ND", [[3, 1], [0, 5]])
    add("SPACE_TO_DEPTH", given=options("SpaceToDepth", blockSize=2))
    add("DEPTH_TO_SPACE", given=options("DepthToSpace", blockSize=2))
    add("SPACE_TO_BATCH_ND", [2, 3], [[1, 1], [0, 1]])
    add("BATCH_TO_SPACE_ND", [2, 2], [[1, 0], [2, 1]])
    for mode in (0, 1):
        add("MIRROR_PAD", [[0, 0], [2, 1], [0, 3], [1, 0]], given=options("MirrorPad", mode=mode))
    for begin, end, strides, masks in [
        ([1, -5, 7, 0], [3, 99, 0, 9], [1, 2, -3, 4], {}),
        ([0, 2, 0], [0, 3, -2], [-1, 1, 1], {"beginMask": 5, "endMask": 1, "shrinkAxisMask": 2}),
        ([0, 0, -1], [0, 0, 0], [1, 1, 1], {"newAxisMask": 1, "ellipsisMask": 2, "shrinkAxisMask": 4}),
    ]:
        add("STRIDED_SLICE", begin, end, strides, given=options("StridedSlice", **masks))
    for size, (corners, halves) in itertools.product(
        [[13, 5], [12, 16]], [(False, False), (True, False), (False, True)]
    ):
        flags = {"alignCorners": corners, "halfPixelCenters": halves}
        add("RESIZE_NEAREST_NEIGHBOR", size, given=options("ResizeNearestNeighbor", **flags))
        if dtype != "uint8":
            add("RESIZE_BILINEAR", size, given=options("ResizeBilinear", **flags))
    outputs.append(net.apply("SQUEEZE", [add("EXPAND_DIMS", -2)], kind, options("Squeeze")))
    outputs.append(net.apply("PADV2", [x, ints([[0, 0], [1, 2], [0, 0], [1, 0]]), ints([9], kind)], kind))
    other = net.input((4, 2, 8, 12), net.kind() if dtype == "uint8" else kind)
    outputs.append(net.apply("CONCATENATION", [x, other], kind, options("Concatenation", axis=1)))
    outputs.append(net.apply("PACK", [x, x], kind, options("Pack", valuesCount=2, axis=-1)))
    outputs += net.apply_all("UNPACK", [x], [kind] * 4, options("Unpack", num=4))
    outputs += net.apply_all("SPLIT", [ints(1), x], [kind] * 3, options("Split", numSplits=3))
    outputs += net.apply_all("SPLIT_V", [x, ints([2, -1, 1]), ints(3)], [kind] * 3, options("SplitV", numSplits=3))
    check(net.returns(*outputs).save(file))


def test_response_normalization(file):
    """The reference kernel alone leaves out the last channel of each window."""
    graph, given = Graph(), options("LocalResponseNormalization", radius=2, bias=1.5, alpha=0.3, beta=0.75)
    graph.returns(graph.apply("LOCAL_RESPONSE_NORMALIZATION", [graph.input((2, 5, 6, 7))], given=given)).save(file)
    inputs = random_inputs(file)
    assert_same(run(file, inputs), reference(file, inputs, "BUILTIN_WITHOUT_DEFAULT_DELEGATES"))


def test_shapes_and_indices(file):
    net = Network("float32")
    x, ids, ints = net.data(3, 5), net.input((4,), "int32"), net.constant
    shape = net.apply("SHAPE", [x], "int32", options("Shape", outType=2))
    outputs = [shape, net.apply("RANK", [x], "int32"), net.apply("FILL", [shape, ints(2.5, "float32")])]
    outputs += [
        net.apply("BROADCAST_ARGS", [shape, ints([2, 1, 1])], "int32"),
        net.apply("RANGE", [ints(9), ints(-2), ints(-4)], "int32"),
        net.apply("RANGE", [ints(bound, "int64") for bound in (3 * 10**9, 10**10, 5 * 10**9)], "int64"),
    ]
    values = [ints(value, "float32") for value in (3, -1)]
    outputs += [net.apply("ONE_HOT", [ids, ints(3), *values], given=options("OneHot", axis=axis)) for axis in (-1, 0)]
    table = ints(np.arange(-15, 15).reshape(2, 15), Quantized(0.3))
    old_table = ints(np.arange(110, 140).reshape(2, 15), Quantized(0.3, 0, "uint8"))
    outputs += [net.apply("EMBEDDING_LOOKUP", [ids, rows]) for rows in (x, table, old_table)]
    outputs.append(net.apply("DYNAMIC_UPDATE_SLICE", [x, net.data(2, 2), ints([2, 1])]))
    check(net.returns(*outputs).save(file))


@pytest.mark.parametrize("is_time_major", [False, True])
def test_lstm(file, is_time_major):
    net = Network("float32")
    x = net.data(*((7, 2) if is_time_major else (2, 7)), 5)
    (weights, biases), (recurrent, _) = (
        zip(*(net.weights(x, (6, depth)) for _ in range(4)), strict=True) for depth in (5, 6)
    )
    states = [net.tensor((2, 6), "float32", isVariable=True) for _ in range(2)]
    given = options("UnidirectionalSequenceLSTM", fusedActivationFunction=4, cellClip=0.6, timeMajor=is_time_major)
    inputs = [x, *weights, *recurrent, -1, -1, -1, *biases, -1, -1, *states, -1, -1, -1, -1]
    first = net.apply("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, given=given)
    check(net.returns(first).save(file))
    with pytest.raises(RefusedError, match="more than once in a run"):
        kiln("run", net.returns(first, net.apply("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, given=given)).save(file))


@pytest.mark.parametrize("lengths", [[1, 32], [4, 16]])
def test_spectra(file, lengths):
    net = Network("float32")
    spectrum = net.apply("RFFT2D", [net.data(5, min(lengths[0], 3), 25), net.constant(lengths)], "complex64")
    flat = net.apply("RESHAPE", [spectrum, net.constant([5, -1])], "complex64")
    check(net.returns(*(net.apply(name, [flat]) for name in ["COMPLEX_ABS", "REAL", "IMAG"])).save(file))


@pytest.mark.parametrize("start", [0, 3, 9])
def test_loops_and_branches(file, start):
    main = Graph()
    condition, body, then, otherwise = (Graph(main.model) for _ in range(4))
    count, _ = condition.input((), "int32"), condition.input((4,))
    condition.returns(condition.apply("LESS", [count, condition.constant(5)], "bool"))
    count, x = body.input((), "int32"), body.input((4,))
    body.returns(body.apply("ADD", [count, body.constant(1)], "int32", options("Add")), body.apply("SIN", [x]))
    then.returns(then.apply("NEG", [then.input((4,))]))
    otherwise.returns(otherwise.apply("EXP", [otherwise.input((4,))]))
    first = main.input((), "int32", "start")
    given = options("While", condSubgraphIndex=1, bodySubgraphIndex=2)
    count, x = main.apply_all("WHILE", [first, main.input((4,), name="x")], ["int32", "float32"], given)
    flag = main.apply("LESS", [first, main.constant(2)], "bool")
    main.returns(count, main.apply("IF", [flag, x], given=options("If", thenSubgraphIndex=3, elseSubgraphIndex=4)))
    check(main.save(file), {"start": np.array(start, np.int32), "x": np.arange(4, dtype=np.float32)})
