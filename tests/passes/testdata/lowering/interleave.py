# passes: vectorize, expand-math, interleave
# tolerance: 1e-6
@T.prim_func
def kernel(A: T.Buffer((8,), "float32"), B: T.Buffer((8,), "float32")):
    for i in T.vectorized(4):
        B[i] = T.exp(A[i])
    for i in T.vectorized(4):
        B[i + 4] = T.exp(A[i + 4])
# --- expected
@T.prim_func
def kernel(A: T.Buffer((8,), "float32"), B: T.Buffer((8,), "float32")):
    t: T.float32x4 = A[T.Ramp(0, 1, 4)]
    t_1: T.float32x4 = A[T.Ramp(4, 1, 4)]
    t_2: T.float32x4 = T.min(t, T.Broadcast(T.float32(89), 4))
    t_3: T.float32x4 = T.min(t_1, T.Broadcast(T.float32(89), 4))
    t_4: T.float32x4 = T.max(t_2, T.Broadcast(T.float32(-87.5), 4))
    t_5: T.float32x4 = T.max(t_3, T.Broadcast(T.float32(-87.5), 4))
    t_6: T.float32x4 = T.fma(t_4, T.Broadcast(T.float32(1.442695), 4), T.Broadcast(T.float32(12583038), 4))
    t_7: T.float32x4 = T.fma(t_5, T.Broadcast(T.float32(1.442695), 4), T.Broadcast(T.float32(12583038), 4))
    t_8: T.float32x4 = t_6 - T.Broadcast(T.float32(12583038), 4)
    t_9: T.float32x4 = t_7 - T.Broadcast(T.float32(12583038), 4)
    t_10: T.float32x4 = T.fma(t_8, T.Broadcast(T.float32(-0.69314575), 4), t_4)
    t_11: T.float32x4 = T.fma(t_9, T.Broadcast(T.float32(-0.69314575), 4), t_5)
    t_12: T.float32x4 = T.fma(t_8, T.Broadcast(T.float32(-1.4286068e-06), 4), t_10)
    t_13: T.float32x4 = T.fma(t_9, T.Broadcast(T.float32(-1.4286068e-06), 4), t_11)
    t_14: T.float32x4 = T.fma(T.Broadcast(T.float32(0.016578408), 4), t_12, T.Broadcast(T.float32(0.083796315), 4))
    t_15: T.float32x4 = T.fma(T.Broadcast(T.float32(0.016578408), 4), t_13, T.Broadcast(T.float32(0.083796315), 4))
    t_16: T.float32x4 = T.fma(t_14, t_12, T.Broadcast(T.float32(0.33335307), 4))
    t_17: T.float32x4 = T.fma(t_15, t_13, T.Broadcast(T.float32(0.33335307), 4))
    t_18: T.float32x4 = T.fma(t_16, t_12, T.Broadcast(T.float32(0.99998295), 4))
    t_19: T.float32x4 = T.fma(t_17, t_13, T.Broadcast(T.float32(0.99998295), 4))
    t_20: T.float32x4 = T.fma(t_18, t_12, T.Broadcast(T.float32(1.9999994), 4))
    t_21: T.float32x4 = T.fma(t_19, t_13, T.Broadcast(T.float32(1.9999994), 4))
    t_22: T.float32x4 = T.fma(t_20, t_12, T.Broadcast(T.float32(2), 4))
    t_23: T.float32x4 = T.fma(t_21, t_13, T.Broadcast(T.float32(2), 4))
    t_24: T.uint32x4 = T.reinterpret("uint32x4", t_6)
    t_25: T.uint32x4 = T.reinterpret("uint32x4", t_7)
    t_26: T.uint32x4 = T.shift_left(t_24, T.Broadcast(T.uint32(23), 4))
    t_27: T.uint32x4 = T.shift_left(t_25, T.Broadcast(T.uint32(23), 4))
    t_28: T.float32x4 = T.reinterpret("float32x4", t_26)
    t_29: T.float32x4 = T.reinterpret("float32x4", t_27)
    t_30: T.float32x4 = t_22 * t_28
    t_31: T.float32x4 = t_23 * t_29
    B[T.Ramp(0, 1, 4)] = t_30
    B[T.Ramp(4, 1, 4)] = t_31
