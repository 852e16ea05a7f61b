# passes: place-barriers, check-launches
# target: cuda
@T.prim_func
def mirrored_sums(A: T.Buffer((3, 64), "int32"), B: T.Buffer((64,), "int32")):
    for block in T.thread_binding(1, thread="blockIdx.x"):
        S = T.alloc_buffer((64,), "int32", scope="shared")
        for k in range(3):
            for t in T.thread_binding(64, thread="threadIdx.x"):
                S[t] = A[k, t]
            for t in T.thread_binding(64, thread="threadIdx.x"):
                B[t] = B[t] + S[63 - t]
# --- expected
@T.prim_func
def mirrored_sums(A: T.Buffer((3, 64), "int32"), B: T.Buffer((64,), "int32")):
    for block in T.thread_binding(1, thread="blockIdx.x"):
        S = T.alloc_buffer((64,), "int32", scope="shared")
        for k in range(3):
            T.barrier()
            for t in T.thread_binding(64, thread="threadIdx.x"):
                S[t] = A[k, t]
            T.barrier()
            for t_1 in T.thread_binding(64, thread="threadIdx.x"):
                B[t_1] = B[t_1] + S[63 - t_1]
