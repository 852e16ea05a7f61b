import kiln
import pytest
import torch

SCRIPT = """
@R.function
def main(x: R.Tensor(("n", "m"), "float32")):
    return x + 1, x.astype("bfloat16"), x > 0
"""


@pytest.fixture(scope="module")
def model():
    return kiln.compile(kiln.parse(SCRIPT))


@pytest.mark.parametrize(
    "x",
    [
        torch.randn(3, 4),
        torch.randn(5, 4)[2:],
        torch.randn(4, 3).T,
        torch.randn(4).expand(3, 4),
        torch.randn(0, 4),
        torch.nn.Parameter(torch.randn(3, 4)),
        torch.tensor([[2j]]).conj().imag,
    ],
)
def test_tensors_in_and_out(model, x):
    torch.testing.assert_close(model(x), (x + 1, x.bfloat16(), x > 0), rtol=0, atol=0)


def test_autograd_learns_of_a_write(model):
    weight, out = torch.ones(2, 2, requires_grad=True), torch.ones(2, 2)
    loss = (weight * out).sum()
    assert model.run([torch.ones(2, 2)], [out, None, None])[0] is out
    assert out.tolist() == [[2, 2], [2, 2]]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("x", [torch.empty(2, 2, device="meta"), torch.eye(2).to_sparse()])
def test_refuses_tensors_without_dense_elements(model, x):
    with pytest.raises((RuntimeError, BufferError, ValueError)):
        model(x)
