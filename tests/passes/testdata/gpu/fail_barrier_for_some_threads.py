# passes: bind-threads, place-barriers, check-launches
# target: cuda
@T.prim_func
def mirror(A: T.Buffer((64,), "int32"), B: T.Buffer((64,), "int32")):
    for t in T.thread_binding(64, thread="threadIdx.x"):
        if t < 40:
            S = T.alloc_buffer((64,), "int32", scope="shared")
            for u in T.thread_binding(64, thread="threadIdx.x"):
                S[u] = A[u]
            B[t] = S[63 - t]
# --- expected
# error: the kernel `mirror` cannot run on the GPU: threads share memory under a condition that only some of them meet
