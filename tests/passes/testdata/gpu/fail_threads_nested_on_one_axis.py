# passes: bind-threads, check-launches
# target: cuda
@T.prim_func
def fill(B: T.Buffer((8, 8), "int32")):
    for t in T.thread_binding(8, thread="threadIdx.x"):
        for u in T.thread_binding(8, thread="threadIdx.x"):
            B[t, u] = 1
# --- expected
# error: the kernel `fill` cannot run on the GPU: `u` is inside `t` on the same axis, so it can only fill shared memory alike for all threads, which its store to `B` does not
