"""From PyTorch and ONNX to native code. It needs `torch` and `onnx`."""

import kiln
import numpy as np
import onnx
import torch
from kiln.script import R

module = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.GELU(), torch.nn.Linear(32, 4)).eval()
module.requires_grad_(False)
x = torch.randn(5, 16)

# Export the module and compile the program. A `Dim` keeps its name and its bounds, and one compile serves all sizes.
batch = torch.export.Dim("batch", max=64)
program = torch.export.export(module, (x,), dynamic_shapes=({0: batch},))
model = kiln.compile(program)
assert model.inputs[0].shape == ("batch", 16)
torch.testing.assert_close(model(x), module(x))
torch.testing.assert_close(model(x[:1]), module(x[:1]))

# The import is a step of its own if you want to see the graph, or to choose how it is made.
kiln.torch.from_exported_program(program).show()

# Weights are constants, which Kiln folds and packs when it compiles. As inputs they are slower, but may change.
flexible = kiln.compile(kiln.torch.from_exported_program(program, keep_params_as_input=True))
weights = kiln.torch.parameters_of(program)
torch.testing.assert_close(flexible(x, **weights), module(x))
weights["2.bias"] = weights["2.bias"] + 1
torch.testing.assert_close(flexible(x, **weights), module(x) + 1)


# Kiln cannot know what an operator of your own computes.
@torch.library.custom_op("tutorial::soft_clip", mutates_args=())
def soft_clip(x: torch.Tensor, limit: float) -> torch.Tensor:
    return torch.tanh(x / limit) * limit


soft_clip.register_fake(lambda x, limit: torch.empty_like(x))


class Clipped(torch.nn.Module):  # type: ignore[misc]
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return soft_clip(x, 0.5) + 1


# A converter says it with graph operators, which then fuse with their neighbours.
def convert_soft_clip(call: kiln.torch.Call, x: kiln.relax.Value, limit: float) -> object:
    return R.tanh(x / limit) * limit


clipped = kiln.torch.from_exported_program(
    torch.export.export(Clipped(), (x,)), converters={soft_clip: convert_soft_clip}
)
torch.testing.assert_close(kiln.compile(clipped)(x), Clipped()(x))

# An ONNX model, as a path or in memory, becomes the same kind of module.
rectifier = onnx.parser.parse_model("""
    <ir_version: 10, opset_import: ["" : 21]>
    rectifier (float[n] x) => (float[n] y) { y = Relu(x) }
""")
assert kiln.compile(kiln.from_onnx(rectifier))(np.array([-1, 2], "float32")).tolist() == [0, 2]

# torch.compile needs no export, and follows changes to the weights. With the package installed, say backend="kiln".
fast = torch.compile(module, backend=kiln.torch.backend)
with torch.no_grad():
    torch.testing.assert_close(fast(x), module(x))
    module[0].weight.mul_(2)
    torch.testing.assert_close(fast(x), module(x))
