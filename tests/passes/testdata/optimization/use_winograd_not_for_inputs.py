# Weights that come with each run would be transformed in each run. tests/onnx/layers_test.py has large constants.
# passes: use-winograd
@R.function
def main(x: R.Tensor((1, 40, 6, 6), "float32"), w: R.Tensor((40, 40, 3, 3), "float32")):
    return R.nn.conv2d(x, w)
# --- expected
@R.function
def main(x: R.Tensor((1, 40, 6, 6), dtype="float32"), w: R.Tensor((40, 40, 3, 3), dtype="float32")) -> R.Tensor((1, 40, 4, 4), dtype="float32"):
    transpose: R.Tensor((1, 6, 6, 40), dtype="float32") = R.transpose(x, axes=[0, 2, 3, 1])
    conv: R.Tensor((1, 4, 4, 40), dtype="float32") = R.nn.conv(transpose, w, strides=[1, 1], dilations=[1, 1], pad_before=[0, 0], pad_after=[0, 0])
    transpose_1: R.Tensor((1, 40, 4, 4), dtype="float32") = R.transpose(conv, axes=[0, 3, 1, 2])
    return transpose_1
