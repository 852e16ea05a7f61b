# passes: stage-vectors
# target: cuda
@T.prim_func
def shifted(A: T.Buffer((132,), "float32"), B: T.Buffer((128,), "float32")):
    for block in T.thread_binding(1, thread="blockIdx.x"):
        for t in T.thread_binding(32, thread="threadIdx.x"):
            for v in T.vectorized(4):
                B[t * 4 + v] = A[t * 4 + v] + A[t * 4 + v + 1]
# --- expected
@T.prim_func
def shifted(A: T.Buffer((132,), "float32"), B: T.Buffer((128,), "float32")):
    for block in T.thread_binding(1, thread="blockIdx.x"):
        for t in T.thread_binding(32, thread="threadIdx.x"):
            loaded = T.alloc_buffer((4,), "float32", scope="local")
            for v in T.vectorized(4):
                loaded[v] = A[t * 4 + v]
            stored = T.alloc_buffer((4,), "float32", scope="local")
            for v_1 in T.unroll(4):
                stored[v_1] = loaded[v_1] + A[t * 4 + v_1 + 1]
            for v_2 in T.vectorized(4):
                B[t * 4 + v_2] = stored[v_2]
