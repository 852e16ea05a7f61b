# passes: mix-precision
# mixed precision: float16
# tolerance: 1e-2
@R.function
def main(x: R.Tensor((2, 3), "float32"), w: R.Tensor((3, 3), "float32")):
    hidden = R.nn.relu(R.matmul(x, w))
    return R.nn.softmax(R.matmul(R.permute_dims(w), R.permute_dims(hidden)))
# --- expected
@R.function
def main(x: R.Tensor((2, 3), dtype="float32"), w: R.Tensor((3, 3), dtype="float32")) -> R.Tensor((3, 2), dtype="float32"):
    astype: R.Tensor((2, 3), dtype="float16") = R.astype(x, dtype="float16")
    astype_1: R.Tensor((3, 3), dtype="float16") = R.astype(w, dtype="float16")
    matmul: R.Tensor((2, 3), dtype="float16") = R.matmul(astype, astype_1)
    astype_2: R.Tensor((2, 3), dtype="float32") = R.astype(matmul, dtype="float32")
    hidden: R.Tensor((2, 3), dtype="float32") = R.nn.relu(astype_2)
    astype_3: R.Tensor((2, 3), dtype="float16") = R.astype(hidden, dtype="float16")
    transpose: R.Tensor((3, 3), dtype="float32") = R.transpose(w, axes=[1, 0])
    transpose_1: R.Tensor((3, 2), dtype="float16") = R.transpose(astype_3, axes=[1, 0])
    astype_4: R.Tensor((3, 3), dtype="float16") = R.astype(transpose, dtype="float16")
    matmul_1: R.Tensor((3, 2), dtype="float16") = R.matmul(astype_4, transpose_1)
    astype_5: R.Tensor((3, 2), dtype="float32") = R.astype(matmul_1, dtype="float32")
    softmax: R.Tensor((3, 2), dtype="float32") = R.nn.softmax(astype_5, axis=1)
    return softmax
