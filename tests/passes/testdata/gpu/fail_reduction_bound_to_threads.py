# passes: bind-threads, check-launches
# target: cuda
@T.prim_func
def total(A: T.Buffer((64,), "float32"), B: T.Buffer((), "float32")):
    for t in T.thread_binding(64, thread="threadIdx.x"):
        with T.sblock("total"):
            k = T.axis.reduce(64, t)
            with T.init():
                B[()] = T.float32(0)
            B[()] = B[()] + A[k]
# --- expected
# error: the kernel `total` cannot run on the GPU: all iterations of `t` write the same element of `B` at once; a reduction over threads needs rfactor
