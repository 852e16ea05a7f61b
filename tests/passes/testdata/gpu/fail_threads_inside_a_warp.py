# passes: bind-threads, check-launches
# target: cuda
@T.prim_func
def fill(B: T.Buffer((4, 32), "int32")):
    for w in T.thread_binding(4, thread="warpIdx.x"):
        for t in T.thread_binding(32, thread="threadIdx.x"):
            B[w, t] = 1
# --- expected
# error: the kernel `fill` cannot run on the GPU: the loop `t` is over the threads of the block, so it cannot be inside one over warps
