# passes: use-nccl
# target: cuda
@R.function
def main(x: R.Tensor((2, 3), "float32")):
    return R.call_dps_packed("shards.all_reduce", (x,), R.Tensor((2, 3), "float32"))
# --- expected
@R.function
def main(x: R.Tensor((2, 3), dtype="float32")) -> R.Tensor((2, 3), dtype="float32"):
    call_dps_packed = R.call_dps_packed("kiln.shards.all_reduce", (x,), out_ty=R.Tensor((2, 3), dtype="float32"))
    return call_dps_packed
