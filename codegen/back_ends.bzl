"""The parts that serve only some targets. //tests/linking links each of them alone, and all together."""

# In //codegen/llvm/architectures.
ARCHITECTURES = ["aarch64", "cortex_m", "riscv", "wasm", "x86"]

# In //codegen/link.
LIBRARY_FORMATS = ["elf", "mach_o", "wasm"]

# In //codegen and in //runtime, where "rocm" is a part of "cuda".
GPUS = ["cuda", "metal", "opencl", "rocm", "vulkan"]
