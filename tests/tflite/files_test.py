"""The options of the importer, and files that are wrong or beyond it."""

import json
import subprocess

import numpy as np
import pytest

from tests.tflite.harness import (
    KILN,
    RefusedError,
    assert_same,
    check,
    interpreter,
    kiln,
    random_inputs,
    reference,
    run,
)
from tests.tflite.networks import Network, keyword_spotter
from tests.tflite.writer import Graph, Quantized, options


@pytest.fixture
def file(tmp_path):
    return tmp_path / "model.tflite"


def test_an_open_axis_can_be_resized(file):
    net = Network("int8")
    x = net.input((1, 6, 6, 4), net.kind(), "x:0", shapeSignature=[-1, -1, 6, 4])
    y = net.conv(x, (8, 3, 3, 4), (2, 2))
    net.returns(net.dense(net.apply("RESHAPE", [y, net.constant([-1, 24])], net.kind_of(y)), (5, 24))).save(file)
    inputs = {"x:0": np.random.default_rng(0).integers(-128, 128, (3, 9, 6, 4), np.int8)}
    for shape in ("[3,9,6,4]", "[n,h,6,4]"):
        check(file, inputs, "--input-shapes", f"x:0:{shape}")
    with pytest.raises(RefusedError, match="the model fixes axis 2 at 6"):
        kiln("run", file, "--input-shapes", "x:0:[1,6,7,4]")


def test_inner_tensors_can_be_outputs(file):
    net = keyword_spotter("int8")
    inner = net.graph.operators[1].outputs[0]
    name, inputs = net.graph.tensors[inner].name, random_inputs(net.save(file))
    got = run(file, inputs, "--output-names", name)
    assert name in run(file, inputs, "--tap", "*")
    kiln("compare", file)
    assert_same(got, reference(net.returns(inner).save(file), inputs))


def test_quantised_weights_of_a_float_layer_are_only_converted(file):
    graph, codes, scales = Graph(), np.arange(-12, 12).reshape(3, 8), np.float32([0.1, 0.2, 0.4])
    inputs = [graph.input((2, 8), name="x"), graph.constant(codes, Quantized(scales)), -1]
    graph.returns(graph.apply("FULLY_CONNECTED", inputs, given=options("FullyConnected"))).save(file)
    x = random_inputs(file)["x"]
    np.testing.assert_allclose(*run(file, {"x": x}).values(), x @ (codes * scales[:, None]).T, rtol=1e-5)


def test_a_file_is_known_by_its_contents(tmp_path):
    path = keyword_spotter("int8").save(tmp_path / "model.bin")
    summary = json.loads(kiln("inspect", path, "--json"))
    [sound], [details] = summary["entries"][0]["inputs"], interpreter(path).get_input_details()
    assert (sound["name"], sound["scale"], sound["zero_point"]) == ("sound", *details["quantization"])
    assert f"zero point {sound['zero_point']}" in kiln("inspect", path)
    assert "DEPTHWISE_CONV_2D" in str(summary["operators"])


def test_all_unknown_operators_are_named(file):
    graph = Graph()
    x = graph.apply("SVDF", [graph.apply("SVDF", [graph.apply("CUSTOM", [graph.input((2,))])])])
    graph.model.operatorCodes[0].customCode = "Mfcc"
    with pytest.raises(RefusedError, match=r"CUSTOM:Mfcc \(1 node\), SVDF \(2 nodes\)\nnote: this is a limit"):
        kiln("run", graph.returns(x).save(file))


def change(part, **fields):
    def apply(net):
        for name, value in fields.items():
            setattr(part(net), name, value)

    return apply


def conv(net):
    return net.graph.operators[0]


def weights(net):
    return net.graph.tensors[conv(net).inputs[1]]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (change(lambda net: net.model, version=4), "schema has version 4"),
        (change(lambda net: net.model, subgraphs=[]), "has no graph"),
        (change(conv, opcodeIndex=99), "has the code 99"),
        (change(conv, inputs=[0, 999]), "refers to tensor 999"),
        (change(conv, inputs=[0]), r"\(CONV_2D\): input 1 is missing"),
        (change(conv, builtinOptionsType=5), "options are those of another operator"),
        (change(lambda net: conv(net).builtinOptions, strideW=0), "strides must be from 1"),
        (change(lambda net: net.graph, inputs=[]), "`sound` has no data"),
        (change(weights, shape=[16, 10, 4, 2**31 - 1]), "bytes, but it has 640"),
        (change(weights, buffer=99), "in buffer 99"),
        (change(weights, type=5), "the type string is not supported"),
        (change(lambda net: weights(net).quantization, quantizedDimension=1), "16 scales do not fit axis 1"),
        (change(lambda net: weights(net).quantization, scale=[float("nan")] * 16), "has the scale nan"),
        (change(lambda net: net.graph.tensors[0].quantization, zeroPoint=[200]), "zero point 200"),
        (change(lambda net: net.graph.tensors[0], type=7), "codes of int16"),
        (change(lambda net: net.graph.tensors[0], isVariable=True), "keeps its value from run to run"),
    ],
)
def test_a_bad_model_is_refused_with_its_cause(file, spoil, message):
    net = keyword_spotter("int8")
    spoil(net)
    with pytest.raises(RefusedError, match=message):
        kiln("compile", net.save(file), "-o", file.with_suffix(".so"))
    assert not file.with_suffix(".so").exists()


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (lambda _: b"", "it is empty"),
        (lambda _: b"version https://git-lfs", "Git LFS"),
        (lambda _: b"\x08\x09 and more", "lacks the identifier TFL3"),
        (lambda whole: whole[: len(whole) // 2], "damaged or cut short"),
    ],
)
def test_another_kind_of_file_is_named(file, contents, message):
    file.write_bytes(contents(keyword_spotter("int8").save(file).read_bytes()))
    with pytest.raises(RefusedError, match=message):
        kiln("run", file)


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("CONCATENATION", Quantized(0.5), "input 0 must have the output's scale"),
        ("PACK", Quantized(0.5), "input 0 must have the output's scale"),
        ("ADD", "int8", "is not quantised, but another operand is"),
    ],
)
def test_codes_of_other_scales_are_not_taken_as_they_are(file, name, kind, message):
    graph = Graph()
    result = graph.apply(name, [graph.input((2,), kind), graph.input((2,), Quantized(0.1))], Quantized(0.1))
    with pytest.raises(RefusedError, match=message):
        kiln("run", graph.returns(result).save(file))


def test_a_loop_that_holds_itself_is_refused(file):
    graph = Graph()
    flag = graph.apply("WHILE", [graph.input((), "bool")], "bool", options("While"))
    with pytest.raises(RefusedError, match="too deep"):
        kiln("run", graph.returns(flag).save(file))


def test_no_changed_byte_crashes_the_reader(file):
    whole, random, refusals = keyword_spotter("int8", 2, 1).save(file).read_bytes(), np.random.default_rng(0), 0
    for _ in range(150):
        changed = bytearray(whole)
        for position in random.integers(len(whole), size=3):
            changed[position] = random.integers(256)
        file.write_bytes(changed)
        done = subprocess.run([KILN, "opt", file], capture_output=True, timeout=60)
        assert done.returncode == 0 or (done.returncode == 1 and done.stderr.startswith(b"error:"))
        refusals += done.returncode
    assert 0 < refusals < 150
