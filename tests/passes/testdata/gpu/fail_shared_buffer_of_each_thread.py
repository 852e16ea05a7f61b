# passes: bind-threads, check-launches
# target: cuda
@T.prim_func
def copy(A: T.Buffer((64,), "int32"), B: T.Buffer((64,), "int32")):
    for t in T.thread_binding(64, thread="threadIdx.x"):
        S = T.alloc_buffer((1,), "int32", scope="shared")
        S[0] = A[t]
        B[t] = S[0]
# --- expected
# error: the kernel `copy` cannot run on the GPU: a block has one `S`, but each iteration of `t` fills it in its own way; allocate it outside that loop, with a part for each
