"""PyTorch models in Kiln, and Kiln's kernels in PyTorch.

model = kiln.compile(torch.export.export(module, example_inputs))
model = torch.compile(module, backend="kiln")
operator = kiln.torch_op(kernel)
"""

from kiln.torch._backend import FallbackWarning, backend
from kiln.torch._convert.call import Call
from kiln.torch._custom_op import torch_op
from kiln.torch._program import from_exported_program, parameters_of

__all__ = ["Call", "FallbackWarning", "backend", "from_exported_program", "parameters_of", "torch_op"]
