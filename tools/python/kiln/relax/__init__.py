"""Building and rewriting graphs. The operators are those of scripts, under `kiln.script.R`."""

from kiln._objects import Binding, TensorType, Value
from kiln.relax import pattern
from kiln.relax._builder import BlockBuilder, Var, const
from kiln.relax._mutator import Mutator

__all__ = ["Binding", "BlockBuilder", "Mutator", "TensorType", "Value", "Var", "const", "pattern"]
