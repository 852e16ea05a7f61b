# passes: bind-threads
# target: cuda
@T.prim_func
def running_sums(S: T.Buffer((n, 200), "int32"), n: T.int64):
    for k in range(1, n):
        for j in range(200):
            S[k, j] = S[k - 1, j] + S[k, j]
# --- expected
@T.prim_func
def running_sums(S: T.Buffer((n, 200), "int32"), n: T.int64):
    for block in T.thread_binding(2, thread="blockIdx.x"):
        for thread in T.thread_binding(128, thread="threadIdx.x"):
            if block * 128 + thread < 200:
                for k in range(n - 1):
                    S[k + 1, block * 128 + thread] = S[k + 1 - 1, block * 128 + thread] + S[k + 1, block * 128 + thread]
