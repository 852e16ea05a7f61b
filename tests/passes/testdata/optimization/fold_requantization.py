# passes: fold-requantization, fold-constants
@R.function
def main(x: R.Tensor((4, 6), "uint8"), w: R.Tensor((6, 2), "int8")):
    sums = R.astype(R.matmul(R.astype(x, "int32"), w), "float32")
    real = R.add(R.multiply(sums, R.const([0.5, 0.25], "float32")), R.const([1.0, -3.0], "float32"))
    return R.round(R.divide(R.nn.relu(real), R.const(8.0, "float32")))
# --- expected
@R.function
def main(x: R.Tensor((4, 6), dtype="uint8"), w: R.Tensor((6, 2), dtype="int8")) -> R.Tensor((4, 2), dtype="float32"):
    astype: R.Tensor((4, 6), dtype="int32") = R.astype(x, dtype="int32")
    matmul: R.Tensor((4, 2), dtype="int32") = R.matmul(astype, w)
    sums: R.Tensor((4, 2), dtype="float32") = R.astype(matmul, dtype="float32")
    elementwise = R.const([0.0625, 0.03125], "float32")
    mul: R.Tensor((4, 2), dtype="float32") = R.multiply(sums, elementwise)
    elementwise_1 = R.const([0.125, -0.375], "float32")
    add: R.Tensor((4, 2), dtype="float32") = R.add(mul, elementwise_1)
    relu: R.Tensor((4, 2), dtype="float32") = R.nn.relu(add)
    round: R.Tensor((4, 2), dtype="float32") = R.round(relu)
    return round
