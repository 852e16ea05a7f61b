# passes: legalize, plan-memory, optimization
@R.function
def main(x: R.Tensor((4,), "float32")):
    return R.abs(x)
# --- expected
# error: `recognize-quantized` must come before `plan-memory`: the memory of `main` is planned already
