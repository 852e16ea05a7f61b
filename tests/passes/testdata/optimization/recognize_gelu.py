# The input is a product itself, whose factor is not the GELU's.
# passes: recognize-activations
# tolerance: 1e-6
@R.function
def main(y: R.Tensor((16,), "float32")):
    x = R.multiply(y, R.const(0.75, "float32"))
    gate = R.add(R.erf(R.multiply(x, R.const(0.70710678, "float32"))), R.const(1, "float32"))
    return R.multiply(R.multiply(x, gate), R.const(0.5, "float32"))
# --- expected
@R.function
def main(y: R.Tensor((16,), dtype="float32")) -> R.Tensor((16,), dtype="float32"):
    const = R.const(0.75, "float32")
    x: R.Tensor((16,), dtype="float32") = R.multiply(y, const)
    gelu: R.Tensor((16,), dtype="float32") = R.nn.gelu(x)
    return gelu
