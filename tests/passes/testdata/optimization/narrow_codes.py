# The first codes have two users, and the second are a result.
# passes: narrow-codes, fold-constants
# target: x86-64-v3
@R.function
def main(x: R.Tensor((40,), "float32")):
    steps = R.round(R.multiply(x, R.const(200.0, "float32")))
    codes = R.astype(R.add(steps, R.const(7.0, "float32")), "uint8")
    centered = R.subtract(R.astype(codes, "int16"), R.const(7, "int16"))
    return (centered, R.astype(codes, "float32"), R.astype(steps, "int8"))
# --- expected
@R.function
def main(x: R.Tensor((40,), dtype="float32")) -> R.Tuple(R.Tensor((40,), dtype="int16"), R.Tensor((40,), dtype="float32"), R.Tensor((40,), dtype="int8")):
    const = R.const(200.0, "float32")
    mul: R.Tensor((40,), dtype="float32") = R.multiply(x, const)
    round_into: R.Tensor((40,), dtype="int16") = R.round_into(mul, dtype="int16", low=-7, high=248, nan=-7)
    astype: R.Tensor((40,), dtype="float32") = R.astype(round_into, dtype="float32")
    const_1 = R.const(7.0, "float32")
    add: R.Tensor((40,), dtype="float32") = R.add(astype, const_1)
    round_into_1: R.Tensor((40,), dtype="int32") = R.round_into(mul, low=-128, high=127)
    astype_1: R.Tensor((40,), dtype="int8") = R.astype(round_into_1, dtype="int8")
    return (round_into, add, astype_1)
