@R.function
def main[n](x: R.Tensor((n,), "float32")):
    return R.add(x, x)
