# passes: bind-threads, check-launches
# target: metal
@T.prim_func
def fill(B: T.Buffer((32,), "int32")):
    for block in T.thread_binding(1, thread="blockIdx.x"):
        S = T.alloc_buffer((32, 300), "int32", scope="shared")
        for t in T.thread_binding(32, thread="threadIdx.x"):
            for k in range(300):
                S[t, k] = 1
        for t in T.thread_binding(32, thread="threadIdx.x"):
            B[t] = S[31 - t, t]
# --- expected
# error: the kernel `fill` cannot run on the GPU: a block takes 38400 bytes of shared memory, but the target has 32768
