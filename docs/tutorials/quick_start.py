"""From layers to a compiled model, which is saved and loaded again."""

import kiln
import numpy as np
from kiln import nn
from kiln.script import R


class Mlp(nn.Module):
    def __init__(self):
        self.hidden = nn.Linear(784, 256)
        self.output = nn.Linear(256, 10)

    def forward(self, x):
        return self.output(R.nn.relu(self.hidden(x)))


# Parameters that have data are exported as constants, which the compiler packs for its kernels.
mlp = Mlp()
random = np.random.default_rng(0)
state = {name: random.normal(0, 0.05, it.shape).astype("float32") for name, it in mlp.named_parameters()}
mlp.load_state_dict(state)

# A name as an extent leaves it open until the model runs.
module, _ = mlp.export({"forward": {"x": R.Tensor(("batch", 784), "float32")}})
module.show()

model = kiln.compile(module)
x = random.random((3, 784), "float32")
hidden = np.maximum(x @ state["hidden.weight"].T + state["hidden.bias"], 0)
np.testing.assert_allclose(model(x), hidden @ state["output.weight"].T + state["output.bias"], atol=1e-4)

# The file holds the code and the weights. `kiln run` and the C runtime take it too.
model.save("mlp.so")
np.testing.assert_array_equal(kiln.load("mlp.so")(x), model(x))

# Weights that are kept apart can be replaced without compiling again, and a library can be for another machine.
kiln.export(module, "apart.so", separate_weights=True)
np.testing.assert_allclose(kiln.load("apart.so", weights="apart.so.weights")(x), model(x), atol=1e-5)
kiln.export(module, "arm.so", target="aarch64")
