# passes: recognize-activations
# tolerance: 1e-6
@R.function
def main(x: R.Tensor((16,), "float32")):
    cubic = R.add(x, R.multiply(R.multiply(R.multiply(x, x), x), R.const(0.044715, "float32")))
    gate = R.add(R.const(1, "float32"), R.tanh(R.multiply(cubic, R.const(0.79788456, "float32"))))
    return R.multiply(R.multiply(x, R.const(0.5, "float32")), gate)
# --- expected
@R.function
def main(x: R.Tensor((16,), dtype="float32")) -> R.Tensor((16,), dtype="float32"):
    gelu_tanh: R.Tensor((16,), dtype="float32") = R.nn.gelu_tanh(x)
    return gelu_tanh
