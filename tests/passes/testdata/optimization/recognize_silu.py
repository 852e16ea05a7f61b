# A gate of another value is no SiLU.
# passes: recognize-activations
# tolerance: 1e-6
@R.function
def main(x: R.Tensor((16,), "float32"), y: R.Tensor((16,), "float32")):
    return R.multiply(R.sigmoid(x), x), R.multiply(x, R.sigmoid(y))
# --- expected
@R.function
def main(x: R.Tensor((16,), dtype="float32"), y: R.Tensor((16,), dtype="float32")) -> R.Tuple(R.Tensor((16,), dtype="float32"), R.Tensor((16,), dtype="float32")):
    silu: R.Tensor((16,), dtype="float32") = R.nn.silu(x)
    sigmoid: R.Tensor((16,), dtype="float32") = R.sigmoid(y)
    mul: R.Tensor((16,), dtype="float32") = R.multiply(x, sigmoid)
    return (silu, mul)
