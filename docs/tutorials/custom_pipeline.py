"""A graph pass and a schedule rule in Python, among Kiln's own passes."""

import kiln
import numpy as np
from kiln import relax, transform
from kiln.script import R

weight = np.random.randn(16, 32).astype("float32")


@R.function
def main(x: R.Tensor(("n", 16), "float32")):
    return R.sum(R.nn.relu(x @ weight), axis=1)


# A mutator sees one operator at a time. What it returns takes that operator's place.
class ReluToSilu(relax.Mutator):
    def visit(self, binding):
        return R.nn.silu(binding.args[0]) if binding.op == "nn.relu" else None


# A rule sees one kernel at a time, and says whether it has scheduled it. Kiln's rules take the others.
def rows_in_parallel(sch):
    blocks = sch.get_child_blocks("root")
    if [[axis.kind for axis in sch.get(block).axes] for block in blocks] != [["spatial", "reduce"]]:
        return False
    rows, _ = sch.get_loops(blocks[0])
    sch.parallel(rows)
    return True


# Any function from module to module is a pass.
def show(module):
    module.show()
    assert "T.parallel" in module.script()
    return module


# Strings are Kiln's passes. `fuse` turns groups of operators into kernels.
pipeline = transform.Sequential([ReluToSilu(), "optimization", "fuse", transform.apply_rules(rows_in_parallel), show])
model = kiln.compile(main, pipeline=pipeline)

x = np.random.randn(5, 16).astype("float32")
product = x @ weight
np.testing.assert_allclose(model(x), (product / (1 + np.exp(-product))).sum(1), atol=1e-3)
