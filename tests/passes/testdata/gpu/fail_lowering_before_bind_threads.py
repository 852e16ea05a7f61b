# passes: place-barriers
# target: cuda
@T.prim_func
def fill(B: T.Buffer((8,), "int32")):
    for i in range(8):
        B[i] = 0
# --- expected
# error: `place-barriers` must come after `bind-threads`: `fill` is not all launches yet
