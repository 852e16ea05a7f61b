# The zero point pads, and joins the bias.
# passes: narrow-products, fold-constants
# target: llvm -mcpu=cascadelake
@R.function
def main(x: R.Tensor((1, 3, 2), "uint8")):
    centered = R.subtract(R.astype(x, "int32"), R.const(7, "int32"))
    dense = R.nn.conv(centered, R.const([[[127, -128], [3, 4]]], "int8"), pad_before=[1])
    deep = R.nn.conv(centered, R.const([[[127, -128]], [[3, 4]]], "int8"), groups=2)
    return (R.add(dense, R.const([5], "int32")), R.astype(R.add(deep, R.const([5, 6], "int32")), "float32"))
# --- expected
@R.function
def main(x: R.Tensor((1, 3, 2), dtype="uint8")) -> R.Tuple(R.Tensor((1, 3, 1), dtype="int32"), R.Tensor((1, 2, 2), dtype="float32")):
    const = R.const([[[127, -128], [3, 4]]], "int8")
    astype = R.const(7, "uint8")
    integer_conv: R.Tensor((1, 3, 1), dtype="int32") = R.nn.integer_conv(x, const, astype, pad_before=[1])
    astype_1: R.Tensor((1, 3, 2), dtype="float32") = R.astype(x, dtype="float32")
    astype_2 = R.const(7.0, "float32")
    sub: R.Tensor((1, 3, 2), dtype="float32") = R.subtract(astype_1, astype_2)
    astype_3 = R.const([[[127.0, -128.0]], [[3.0, 4.0]]], "float32")
    conv: R.Tensor((1, 2, 2), dtype="float32") = R.nn.conv(sub, astype_3, groups=2)
    elementwise = R.const([-37], "int32")
    add: R.Tensor((1, 3, 1), dtype="int32") = R.add(integer_conv, elementwise)
    astype_4 = R.const([5.0, 6.0], "float32")
    add_1: R.Tensor((1, 2, 2), dtype="float32") = R.add(conv, astype_4)
    return (add, add_1)
