"""Layers with seeded weights, in floats or in codes, and a small network of them."""

import numpy as np

from tests.tflite.writer import NONE, RELU, SAME, VALID, Graph, Quantized, options


class Network(Graph):
    def __init__(self, dtype, seed=0):
        super().__init__()
        self.dtype, self.random = dtype, np.random.default_rng(seed)

    def kind(self, reach=4.0):
        """Codes get a scale and a zero point of their own."""
        if self.dtype == "float32":
            return self.dtype
        zero = int(self.random.integers(-60, 60)) + (128 if self.dtype == "uint8" else 0)
        return Quantized(np.float32(reach / 128 * self.random.uniform(0.7, 1.4)), zero, self.dtype)

    def kind_of(self, tensor):
        found = self.graph.tensors[tensor].quantization
        return Quantized(found.scale[0], found.zeroPoint[0], self.dtype) if found else self.dtype

    def data(self, *shape):
        return self.input(shape, self.kind())

    def weights(self, x, shape, axis=0, *, per_channel=True):
        """With their bias."""
        channels = shape[axis]
        spread = (channels / np.prod(shape)) ** 0.5
        if self.dtype == "float32":
            return [
                self.constant(self.random.normal(0, spread, shape), "float32"),
                self.constant(self.random.normal(0, 0.3, channels), "float32"),
            ]
        is_legacy = self.dtype == "uint8"
        scale = np.float32(
            spread / 74 * self.random.uniform(0.5, 1.5, channels if per_channel and not is_legacy else 1)
        )
        codes = self.random.integers(-127, 128, shape) + 128 * is_legacy
        return [
            self.constant(codes, Quantized(scale, 123 * is_legacy, self.dtype, axis)),
            self.constant(
                self.random.integers(-999, 999, channels), Quantized(scale * self.kind_of(x).scale, 0, "int32")
            ),
        ]

    def conv(self, x, shape, stride=(1, 1), padding=SAME, activation=RELU, dilation=(1, 1), *, is_depthwise=False):
        given = options(
            "DepthwiseConv2D" if is_depthwise else "Conv2D",
            padding=padding,
            strideH=stride[0],
            strideW=stride[1],
            fusedActivationFunction=activation,
            dilationHFactor=dilation[0],
            dilationWFactor=dilation[1],
        )
        name = "DEPTHWISE_CONV_2D" if is_depthwise else "CONV_2D"
        return self.apply(name, [x, *self.weights(x, shape, 3 * is_depthwise)], self.kind(), given)

    def pool(self, name, x, size, stride=(1, 1), padding=VALID, activation=NONE):
        sizes = {"filterHeight": size[0], "filterWidth": size[1], "strideH": stride[0], "strideW": stride[1]}
        given = options("Pool2D", padding=padding, fusedActivationFunction=activation, **sizes)
        return self.apply(name, [x], self.kind_of(x), given)

    def dense(self, x, shape, *, per_channel=True, **fields):
        inputs = [x, *self.weights(x, shape, per_channel=per_channel)]
        return self.apply("FULLY_CONNECTED", inputs, self.kind(), options("FullyConnected", **fields))

    def softmax(self, x, beta=1.0):
        kind = self.dtype if self.dtype == "float32" else Quantized(1 / 256, -128 * (self.dtype == "int8"), self.dtype)
        return self.apply("SOFTMAX", [x], kind, options("Softmax", beta=beta))


def keyword_spotter(dtype, channels=16, blocks=2, *, has_residual=False):
    """The layers of MLPerf Tiny's, which has 64 channels and 4 blocks. It gives its features and its logits too."""
    net = Network(dtype)
    x = first = net.conv(net.input((1, 49, 10, 1), net.kind(), "sound"), (channels, 10, 4, 1), (2, 2))
    for _ in range(blocks):
        x = net.conv(net.conv(x, (1, 3, 3, channels), is_depthwise=True), (channels, 1, 1, channels))
    if has_residual:
        x = net.apply("ADD", [net.conv(x, (channels, 3, 3, channels)), first], net.kind(), options("Add"))
    features = net.pool("AVERAGE_POOL_2D", x, (25, 5))
    logits = net.dense(
        net.apply("RESHAPE", [features, net.constant([-1, channels])], net.kind_of(features)), (12, channels)
    )
    return net.returns(net.softmax(logits), logits, features)
