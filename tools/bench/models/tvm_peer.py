"""Apache TVM as it comes: its ONNX importer and its default pipeline for this CPU, with no tuning."""

import os
import statistics
import time

import onnx

from tools.bench.models.case import Case, load_arrays
from tools.bench.models.engines import Sample

NAME = "tvm"
DISTRIBUTION = "apache-tvm"

# A run can take minutes. Instead of a warm-up, the lower median drops the first run if that is the slower of two.
MIN_RUNS = 2


def time_model(case: Case, threads: int, seconds: float) -> Sample:
    os.environ["TVM_NUM_THREADS"] = str(threads)  # Read as its pool starts.
    import tvm
    from tvm.relax.frontend.onnx import from_onnx

    model = onnx.load(case.model)
    target = tvm.target.Target({"kind": "llvm", "mcpu": tvm.target.codegen.llvm_get_system_cpu(), "num-cores": threads})
    # Unlike the generic pipeline that `tvm.compile` would take, the target's fuses operators and folds constants.
    executable = tvm.compile(from_onnx(model), target, relax_pipeline=tvm.relax.get_default_pipeline(target))
    run = tvm.relax.VirtualMachine(executable, tvm.cpu())["main"]

    inputs = load_arrays(case.inputs)
    weights = {weight.name for weight in model.graph.initializer}
    arguments = [tvm.runtime.tensor(inputs[value.name]) for value in model.graph.input if value.name not in weights]
    durations: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(durations) < MIN_RUNS or time.perf_counter() < deadline:
        start = time.perf_counter()
        result = run(*arguments)
        durations.append(time.perf_counter() - start)

    tensors = [result] if isinstance(result, tvm.runtime.Tensor) else result
    outputs = {value.name: tensor.numpy() for value, tensor in zip(model.graph.output, tensors, strict=True)}
    return Sample(1e3 * statistics.median_low(durations), case.error_of(outputs))
