# The scales are powers of two, so the floats were exact too. The pooled codes come back as they were.
# passes: recognize-quantized
@R.function
def main(x: R.Tensor((1, 4, 4, 6), "uint8"), w: R.Tensor((3, 6), "int8")):
    real = R.multiply(R.subtract(R.astype(x, "float32"), R.const(7.0, "float32")), R.const(0.5, "float32"))
    weights = R.multiply(R.astype(w, "float32"), R.const([[0.5], [0.25], [2.0]], "float32"))
    pooled = R.divide(R.nn.max_pool(real, kernel=[2, 2]), R.const(0.5, "float32"))
    codes = R.astype(R.add(R.round(pooled), R.const(7.0, "float32")), "uint8")
    return (R.matmul(real, R.permute_dims(weights)), codes)
# --- expected
@R.function
def main(x: R.Tensor((1, 4, 4, 6), dtype="uint8"), w: R.Tensor((3, 6), dtype="int8")) -> R.Tuple(R.Tensor((1, 4, 4, 3), dtype="float32"), R.Tensor((1, 3, 3, 6), dtype="uint8")):
    const = R.const(7.0, "float32")
    const_1 = R.const(0.5, "float32")
    const_2 = R.const([[0.5], [0.25], [2.0]], "float32")
    max_pool: R.Tensor((1, 3, 3, 6), dtype="uint8") = R.nn.max_pool(x, kernel=[2, 2])
    transpose: R.Tensor((1, 3), dtype="float32") = R.transpose(const_2, axes=[1, 0])
    reshape: R.Tensor((3,), dtype="float32") = R.reshape(transpose, R.shape([3]))
    astype: R.Tensor((1, 4, 4, 6), dtype="int32") = R.astype(x, dtype="int32")
    astype_1: R.Tensor((), dtype="int32") = R.astype(const, dtype="int32")
    sub: R.Tensor((1, 4, 4, 6), dtype="int32") = R.subtract(astype, astype_1)
    astype_2: R.Tensor((3, 6), dtype="int16") = R.astype(w, dtype="int16")
    transpose_1: R.Tensor((6, 3), dtype="int16") = R.transpose(astype_2, axes=[1, 0])
    matmul: R.Tensor((1, 4, 4, 3), dtype="int32") = R.matmul(sub, transpose_1)
    astype_3: R.Tensor((1, 4, 4, 3), dtype="float32") = R.astype(matmul, dtype="float32")
    mul: R.Tensor((3,), dtype="float32") = R.multiply(const_1, reshape)
    mul_1: R.Tensor((1, 4, 4, 3), dtype="float32") = R.multiply(astype_3, mul)
    return (mul_1, max_pool)
