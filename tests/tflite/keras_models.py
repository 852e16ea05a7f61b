"""MLPerf Tiny's four architectures and others, with seeded weights, as TensorFlow converts them."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers


def unit(x, layer):
    return layers.ReLU()(layers.BatchNormalization()(layer(x)))


def separable(x, channels, stride=1):
    return unit(unit(x, layers.DepthwiseConv2D(3, stride, "same")), layers.Conv2D(channels, 1))


def classify(x, classes):
    pooled = layers.Flatten()(layers.AveragePooling2D(x.shape[1:3])(x))
    return layers.Dense(classes, activation="softmax")(pooled)


def keyword_spotting(x):
    x = unit(x, layers.Conv2D(64, (10, 4), 2, "same"))
    for _ in range(4):
        x = separable(x, 64)
    return classify(x, 12)


def visual_wake_words(x):
    x = unit(x, layers.Conv2D(8, 3, 2, "same"))
    for channels, stride in [
        (16, 1),
        (32, 2),
        (32, 1),
        (64, 2),
        (64, 1),
        (128, 2),
        *[(128, 1)] * 5,
        (256, 2),
        (256, 1),
    ]:
        x = separable(x, channels, stride)
    return classify(x, 2)


def image_classification(x):
    x = unit(x, layers.Conv2D(16, 3, 1, "same"))
    for channels, stride in [(16, 1), (32, 2), (64, 2)]:
        y = layers.Conv2D(channels, 3, 1, "same")(unit(x, layers.Conv2D(channels, 3, stride, "same")))
        x = layers.ReLU()(layers.BatchNormalization()(y) + (layers.Conv2D(channels, 1, 2)(x) if stride > 1 else x))
    return classify(x, 10)


def anomaly_detection(x):
    for width in [128] * 4 + [8] + [128] * 4:
        x = unit(x, layers.Dense(width))
    return layers.Dense(640)(x)


def transformer(x):
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 8)(x, x))
    return layers.LayerNormalization()(x + layers.Dense(32)(layers.Dense(64, activation="gelu")(x)))


def recurrent(x):
    return layers.Dense(4)(
        layers.GRU(8)(layers.LSTM(12, return_sequences=True)(layers.Conv1D(8, 3, dilation_rate=2)(x)))
    )


def application(make, **options):
    return lambda x: make(input_tensor=x, weights=None, **options).output


MODELS = {
    "keyword_spotting": (keyword_spotting, (49, 10, 1)),
    "visual_wake_words": (visual_wake_words, (96, 96, 3)),
    "image_classification": (image_classification, (32, 32, 3)),
    "anomaly_detection": (anomaly_detection, (640,)),
    "mobilenet_v2": (application(keras.applications.MobileNetV2), (224, 224, 3)),
    # LiteRT's reference aborts on a softmax of codes over a thousand logits as flat as this network's.
    "mobilenet_v3": (application(keras.applications.MobileNetV3Small, classes=100), (96, 96, 3)),
    "transformer": (transformer, (16, 32)),
    "recurrent": (recurrent, (20, 6)),
}


def convert(name, dtype, path):
    """The norms take their statistics from noise, or deep networks would fade to a constant. The logits are kept."""
    keras.utils.set_random_seed(0)
    build, shape = MODELS[name]
    x = keras.Input(shape, batch_size=1)
    model = keras.Model(x, build(x))
    samples = np.random.default_rng(0).uniform(-2, 2, (4, 1, *shape)).astype(np.float32)
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    model(samples[:, 0], training=True)
    if getattr(model.layers[-1], "activation", None) is keras.activations.softmax:
        model.layers[-1].activation = keras.activations.linear
        model = keras.Model(x, [layers.Softmax()(model.output), model.output])

    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    if dtype == "int8":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([sample] for sample in samples)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    path.write_bytes(converter.convert())
    return path
