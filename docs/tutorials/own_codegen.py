"""Handing parts of a graph to an outside back end, which here is NumPy."""

import json

import kiln
import numpy as np
from kiln.relax.pattern import is_const, is_op, wildcard
from kiln.script import R

weight = np.random.randn(16, 32).astype("float32")


@R.function
def main(x: R.Tensor(("n", 16), "float32")):
    return R.nn.softmax(R.nn.relu(x @ weight))


class Numpy(kiln.BackEnd):
    name = "numpy"

    def patterns(self):
        product = is_op("matmul")(wildcard(), is_const())
        return {"dense": is_op("nn.relu")(product) | product}

    # When compiling: each match is a function of its own. The text that stands for it goes into the artifact.
    def generate(self, composite):
        composite.function.show()
        return json.dumps({"relu": composite.function.bindings[-1].op == "nn.relu"})

    # When running, perhaps on another day: from that text to something that can be called.
    def load(self, code):
        floor = 0 if json.loads(code)["relu"] else -np.inf
        return lambda x, w, out: np.maximum(x @ w, floor, out=out)


# Kiln compiles what is left, which is the softmax.
kiln.compile(main, back_ends=[Numpy()]).save("mixed.so")
model = kiln.load("mixed.so", back_ends=[Numpy()])

x = np.random.randn(3, 16).astype("float32")
np.testing.assert_allclose(model(x), main(x), atol=1e-5)
