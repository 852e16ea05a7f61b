"""Scripts within Python: `from kiln.script import I, R, T`.

The decorators `@I.ir_module`, `@T.prim_func` and `@R.function` hand a definition's text to Kiln's parser, with the
constants that it takes from around it. Its body is never run.

Outside them, `R.name(...)` adds an operator to the function that a `BlockBuilder` has open, and `T.name(...)` is a
scalar function for tensor expressions.
"""

from kiln.script._namespaces import I, R, T

# TVM's names, as in `from kiln.script import tir as T`.
ir, relax, tir, tirx = I, R, T, T

__all__ = ["I", "R", "T", "ir", "relax", "tir", "tirx"]
