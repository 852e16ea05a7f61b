"""Runs a TFLite file with `kiln` and with LiteRT's reference kernels."""

import subprocess
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

KILN = Path("tools/kiln/kiln").absolute()


class RefusedError(Exception):
    pass


def kiln(*words, status=1):
    done = subprocess.run([KILN, *map(str, words)], capture_output=True, text=True, errors="replace", timeout=600)
    if done.returncode == status and done.stderr.startswith("error:"):
        raise RefusedError(done.stderr)
    assert done.returncode == 0, f"kiln {words[0]} exits with {done.returncode}: {done.stderr}"
    return done.stdout


def interpreter(path, kernels="BUILTIN_REF"):
    return Interpreter(model_path=str(path), experimental_op_resolver_type=OpResolverType[kernels])


def random_inputs(path, seed=0):
    """Codes cover their type, floats are normal noise, and other integers are small indices."""
    random, inputs = np.random.default_rng(seed), {}
    for details in interpreter(path).get_input_details():
        dtype, shape = np.dtype(details["dtype"]), details["shape"]
        if dtype.kind == "f":
            values = random.normal(size=shape)
        else:
            values = random.integers(256 if dtype.itemsize == 1 and dtype.kind != "b" else 2, size=shape)
        inputs[details["name"]] = np.asarray(values).astype(dtype)
    return inputs


def reference(path, inputs, kernels="BUILTIN_REF"):
    runner = interpreter(path, kernels)
    for details in runner.get_input_details():
        if tuple(details["shape"]) != inputs[details["name"]].shape:
            runner.resize_tensor_input(details["index"], inputs[details["name"]].shape, strict=True)
    runner.allocate_tensors()
    for details in runner.get_input_details():
        runner.set_tensor(details["index"], inputs[details["name"]])
    runner.invoke()
    return {details["name"]: runner.get_tensor(details["index"]) for details in runner.get_output_details()}


def run(path, inputs, *flags):
    given, taken = path.with_name("in.npz"), path.with_name("out.npz")
    np.savez(given, **inputs)
    kiln("run", path, "-i", given, "-o", taken, *flags)
    with np.load(taken) as outputs:
        return dict(outputs)


def assert_same(got, expected):
    """Integers agree bit for bit, and floats within 1e-4 of the largest."""
    assert list(got) == list(expected)
    for name, want in expected.items():
        if want.dtype.kind == "f":
            noise = 1e-4 * np.abs(want[np.isfinite(want)]).max(initial=0)
            np.testing.assert_allclose(got[name], want, rtol=0, atol=noise, strict=True, err_msg=name)
        else:
            np.testing.assert_array_equal(got[name], want, strict=True, err_msg=name)


def check(path, inputs=None, *flags):
    inputs = inputs or random_inputs(path)
    assert_same(run(path, inputs, *flags), reference(path, inputs))
