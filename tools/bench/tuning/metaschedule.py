"""TVM's MetaSchedule with its default search, on TVM's own kernels. Each function wants a process of its own."""

import functools
import logging
import os
import pathlib
import time
from typing import Any

import numpy as np

from tools.bench.models.case import Case
from tools.bench.models.engines import MIN_RUNS, Sample
from tools.bench.tuning.workloads import WORKLOADS

_OUT_OF_TIME = "the time is up"


def _kernel(name: str) -> Any:
    from tvm import te, topi

    workload = WORKLOADS[name]
    x, *w = (te.placeholder(shape, "float32") for shape in (workload.x, workload.w) if shape)
    y = {
        "gemm": lambda: topi.nn.matmul(x, w[0]),
        "batched_gemm": lambda: topi.nn.batch_matmul(x, w[0], transpose_b=False),
        "conv": lambda: topi.nn.conv2d_nhwc(x, w[0], 2, 1, 1),
        "depthwise": lambda: topi.nn.depthwise_conv2d_nhwc(x, w[0], 1, 1, 1),
        "softmax": lambda: topi.nn.softmax(x),
    }[name]()
    kernel = te.create_prim_func([x, *w, y])
    return kernel.with_attr("layout_free_buffers", [1]) if w else kernel


def _target(threads: int) -> Any:
    import tvm

    return tvm.target.Target({"kind": "llvm", "mcpu": tvm.target.codegen.llvm_get_system_cpu(), "num-cores": threads})


def _build(module: Any, target: Any, _: object = None) -> Any:
    """As its default does, without laying out the weights. That also loads intrinsics, for 20 s of every round."""
    import tvm

    return tvm.driver.build(
        tvm.s_tir.transform.RemoveWeightLayoutRewriteBlock(skip_tensor_rewrite=True)(module), target
    )


def tune(name: str, folder: pathlib.Path, threads: int, seconds: float) -> None:
    """It has no time limit of its own, so it ends with the first round after `seconds`."""
    os.environ["TVM_NUM_THREADS"] = str(threads)
    os.dup2(os.open(folder / "log", os.O_WRONLY | os.O_CREAT), 1)
    from tvm.ir.utils import derived_object
    from tvm.s_tir import meta_schedule

    logging.disable(logging.INFO)
    end = time.monotonic() + seconds

    def stop_if_late(*_: object) -> None:
        if time.monotonic() > end:
            raise TimeoutError(_OUT_OF_TIME)

    timer = derived_object(type("Timer", (meta_schedule.measure_callback.PyMeasureCallback,), {"apply": stop_if_late}))
    callbacks = [*meta_schedule.MeasureCallback.create("default"), timer()]
    try:
        meta_schedule.tune_tir(
            _kernel(name),
            _target(threads),
            str(folder),
            10**6,
            builder=meta_schedule.builder.LocalBuilder(max_workers=threads, f_build=_build),
            measure_callbacks=callbacks,
            num_tuning_cores=threads,
            seed=1,
        )
    except Exception as error:  # It comes back through C++ as another type.
        if _OUT_OF_TIME not in str(error):
            raise


def count_trials(folder: pathlib.Path) -> int:
    return len((folder / "database_tuning_record.json").read_text().splitlines())


def time_best(name: str, case: Case, folder: pathlib.Path, threads: int, seconds: float) -> Sample:
    os.environ["TVM_NUM_THREADS"] = str(threads)
    import tvm
    from tvm.s_tir import meta_schedule

    target, database = _target(threads), meta_schedule.database.JSONDatabase(work_dir=str(folder))
    best = meta_schedule.tir_integration.compile_tir(database, _kernel(name), target).mod
    operands = WORKLOADS[name].operands()
    y = np.empty_like(WORKLOADS[name].reference(*operands))
    tensors = [tvm.runtime.tensor(it) for it in (*operands, y)]
    tvm.tirx.build(best, target)(*tensors)
    error = case.error_of({"y": tensors[-1].numpy()})

    # As in its own trials, the time leaves out laying out the weights.
    bare = tvm.s_tir.transform.RemoveWeightLayoutRewriteBlock(skip_tensor_rewrite=True)(best)
    shapes = [tuple(map(int, it.shape)) for it in meta_schedule.arg_info.ArgInfo.from_prim_func(bare["main"])]
    tensors = [tvm.runtime.tensor(np.resize(it, shape)) for it, shape in zip((*operands, y), shapes, strict=True)]
    timer = functools.partial(_build(best, target).time_evaluator, "main", tvm.cpu(), number=1)
    runs = round(seconds / timer(repeat=100)(*tensors).median)  # As Kiln's time is, it is the median of single runs.
    return Sample(1e3 * timer(repeat=max(runs, MIN_RUNS))(*tensors).median, error)
