# Rounding to 16 bits errs by 2^-16 of a step's largest element. All terms have one sign, so that none cancel.
# passes: round-factors
# tolerance: 1e-4
@R.function
def main(x: R.Tensor(("n", 64), "float32"), codes: R.Tensor((3, 2, 2, 4), "int32"), scales: R.Tensor((3, 2), "float32")):
    return R.nn.grouped_linear(R.abs(x), R.abs(codes), R.abs(scales), bits=8)
# --- expected
@R.function
def main(x: R.Tensor((n, 64), dtype="float32"), codes: R.Tensor((3, 2, 2, 4), dtype="int32"), scales: R.Tensor((3, 2), dtype="float32")) -> R.Tensor((n, 3), dtype="float32"):
    n = T.int64()
    abs: R.Tensor((n, 64), dtype="float32") = R.abs(x)
    abs_1: R.Tensor((3, 2, 2, 4), dtype="int32") = R.abs(codes)
    abs_2: R.Tensor((3, 2), dtype="float32") = R.abs(scales)
    round_in_steps: R.Tensor((n, 4, 8), dtype="int32")
    round_in_steps_1: R.Tensor((n, 4), dtype="float32")
    round_in_steps_2: R.Tensor((n, 4), dtype="int32")
    round_in_steps, round_in_steps_1, round_in_steps_2 = R.nn.round_in_steps(abs, bits=8)
    rounded_linear: R.Tensor((n, 3), dtype="float32") = R.nn.rounded_linear(round_in_steps, round_in_steps_1, round_in_steps_2, abs_1, abs_2, bits=8)
    return rounded_linear
