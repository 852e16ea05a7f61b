"""Small models for tests of RPC."""

DOUBLE = """
@R.function
def main(x: R.Tensor(("n",), "float32")):
    return R.add(x, x)
"""

# It runs for as long as its input is 0.
ENDLESS = """
@R.function
def main(flag: R.Tensor((1,), "int32")):
    def step(i, going):
        return R.min(flag) == 0
    return R.loop(step, (R.const(True),), trip_count=5_000_000_000_000, conditional=True)
"""

COUNTER = """
@T.prim_func
def bump(S: T.Buffer((4,), "float32")):
    for i in range(4):
        S[i] += 1
@R.function
def main(s: R.State((4,), "float32")):
    R.call_tir_inplace(bump, (s,), [0], R.Tensor((4,), "float32"))
    return R.sum(s)
@R.function
def peek(s: R.Tensor((4,), "float32")):
    return R.max(s)
"""
