# passes: bind-threads, check-launches
# target: vulkan
@T.prim_func
def fill(B: T.Buffer((512,), "int32")):
    for t in T.thread_binding(512, thread="threadIdx.x"):
        B[t] = 0
# --- expected
# error: the kernel `fill` cannot run on the GPU: a block has 512 threads, but the target allows 256
