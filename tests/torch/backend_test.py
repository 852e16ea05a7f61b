import copy
import gc
import warnings
import weakref

import kiln
import pytest
import torch
from kiln.torch import FallbackWarning, _backend
from torch import nn

from tests.torch.checks import assert_same

randn = torch.randn


@pytest.fixture(autouse=True)
def compiled_models(monkeypatch):
    """All that Kiln compiles during the test, in which an unexpected fallback is an error."""
    models = []

    def compile_and_note(*arguments, **options):
        models.append(kiln.compile(*arguments, **options))
        return models[-1]

    monkeypatch.setattr(_backend, "compile", compile_and_note)
    torch.compiler.reset()
    with torch.no_grad(), warnings.catch_warnings(action="error", category=FallbackWarning):
        yield models


def compiled(function, dynamic=None, **options):
    return torch.compile(function, backend=kiln.torch.backend, dynamic=dynamic, options=options)


def network():
    return nn.Sequential(nn.Linear(40, 30), nn.BatchNorm1d(30), nn.GELU()).eval()


def test_weights_become_constants(compiled_models):
    module, x = network(), randn(2, 40)
    fast = compiled(module, threads=1)
    for _ in range(2):
        assert_same(fast(x), module(x))
    assert [len(model.inputs) for model in compiled_models] == [1]


@pytest.mark.parametrize(
    "change",
    [
        lambda module: module[0].weight[7, 3].add_(1),
        lambda module: module[1].running_mean.add_(1),
        lambda module: module.load_state_dict(network().state_dict()),
        lambda module: module.load_state_dict(network().state_dict(), assign=True),
        lambda module: setattr(module[0].weight, "data", randn(30, 40)),
        lambda module: module[0].weight.data[7, 3].add_(1),
    ],
)
def test_follows_changes_to_the_weights(change):
    module, x = network(), randn(2, 40)
    fast = compiled(module)
    fast(x)
    change(module)
    assert_same(fast(x), module(x))


@pytest.mark.parametrize("place", [0, 17, 5000, -1])
def test_notices_one_uncounted_write_to_a_large_tensor(place, compiled_models):
    module, x = nn.Linear(301, 97), randn(2, 301)
    module.weight.data = randn(1 + module.weight.numel())[1:].view(97, 301)  # It starts at an odd address.
    fast = compiled(module)
    for _ in range(2):
        fast(x)
    module.weight.detach().numpy().flat[place] += 1
    assert_same(fast(x), module(x))
    assert len(compiled_models) == 2


def test_a_table_stays_an_input(compiled_models):
    module, ids = nn.Sequential(nn.Embedding(100, 8), nn.Linear(8, 2)), torch.tensor([7, 9])
    fast = compiled(module)
    fast(ids)
    module[0].weight.data[7] = 1
    assert_same(fast(ids), module(ids))
    assert [len(model.inputs) for model in compiled_models] == [2]


def test_one_graph_serves_many_instances(compiled_models):
    run, x = compiled(lambda module, x: module(x), weight_sets=2), randn(2, 40)
    modules = [network() for _ in range(4)]
    for module in modules * 2:
        assert_same(run(module, x), module(x))
    assert [len(model.inputs) for model in compiled_models] == [1, 1, 7]


def test_forgets_the_model_of_a_dead_instance(compiled_models):
    run, x = compiled(lambda module, x: module(x)), randn(2, 40)
    for _ in range(3):
        module = network()
        assert_same(run(module, x), module(x))
        model = weakref.ref(compiled_models.pop())
        del module
        gc.collect()
    assert model() is None


def test_follows_weights_that_were_made_in_inference_mode():
    with torch.inference_mode():
        module, x = network(), randn(2, 40)
        fast = compiled(module)
        fast(x)
        module[0].weight[7, 3] += 1
        assert_same(fast(x), module(x))


def test_dynamic_shapes(compiled_models):
    def function(x, count, factor):
        return (layer(x).reshape(-1)[:count] * factor).softmax(0), x.shape[0] + count

    layer = nn.Linear(4, 3)
    fast = compiled(function, dynamic=True)
    for rows, count, factor in [(5, 7, 0.5), (6, 2, 1.5), (9, 3, -2.0)]:
        x = randn(rows, 4)
        assert_same(fast(x, count, factor), function(x, count, factor))
    assert len(compiled_models) == 1


def test_upsamples_images_of_any_size():
    def function(x):
        return nn.functional.interpolate(x, scale_factor=2)

    fast = compiled(function)
    for x in (randn(1, 2, 5, 5), randn(1, 2, 7, 7)):
        assert_same(fast(x), function(x))


MASKS = [
    {},
    {"src_mask": torch.ones(3, 3, dtype=torch.bool).triu(1)},
    {"src_key_padding_mask": torch.tensor([[False, False, True], [False, True, False]])},
]


@pytest.mark.parametrize(
    ("masks", "activation", "norm_first"), zip(MASKS, ["relu", "gelu", "relu"], [0, 1, 0], strict=True)
)
def test_the_fast_path_of_an_encoder_layer(masks, activation, norm_first):
    layer = nn.TransformerEncoderLayer(8, 2, 12, activation=activation, batch_first=True, norm_first=bool(norm_first))
    for parameter in layer.eval().parameters():
        parameter.normal_(std=0.5)
    x = randn(2, 3, 8)
    assert_same(compiled(layer)(x, **masks), layer(x, **masks))


@pytest.mark.parametrize("options", [{}, {"need_weights": False}, {"average_attn_weights": False}])
def test_the_fast_path_of_attention(options):
    layer, x = nn.MultiheadAttention(8, 2, batch_first=True).eval(), randn(2, 3, 8)
    ours, theirs = compiled(layer)(x, x, x, **options), layer(x, x, x, **options)
    assert_same([it for it in ours if it is not None], theirs)


def test_changes_inputs_and_buffers():
    def function(module, x):
        x[0] += 1
        return module(x)

    module, x = network().train(), randn(3, 40)
    twin, y = copy.deepcopy((module, x))
    for _ in range(2):
        assert_same(compiled(function)(module, x), function(twin, y))
    assert_same((x, module.state_dict()), (y, twin.state_dict()))


@pytest.mark.parametrize("dynamic", [False, True])
def test_results_have_the_strides_and_aliases_of_eager(dynamic):
    def function(x):
        y = x.t() * torch.tensor(2.0)
        return x[1:, ::2], y, y[1], *y.split(2), x.sum(0).expand(2, -1)

    x, y = randn(3, 4).repeat(2, 1, 1).clone().unbind()
    ours, theirs = compiled(function, dynamic)(x.clone()), function(y.clone())
    assert [it.stride() for it in ours] == [it.stride() for it in theirs]
    ours[1].add_(1)
    theirs[1].add_(1)
    assert_same(ours, theirs)


def test_graph_breaks_and_constants():
    def function(x):
        y = x * torch.tensor([1.0, 2.0, 3.0])
        return y.exp() if y.sum() > 0 else torch.arange(3)

    for x in (torch.ones(3), -torch.ones(3)):
        assert_same(compiled(function)(x), function(x))


def test_gradients_come_from_eager():
    module, x = network(), randn(2, 40)
    with torch.enable_grad():
        with pytest.warns(FallbackWarning, match="no_grad"):
            ours = torch.autograd.grad(compiled(module)(x).sum(), module[0].weight)
        assert_same(ours, torch.autograd.grad(module(x).sum(), module[0].weight))


def test_so_do_those_of_a_changed_input():
    def function(x, scale):
        x.mul_(scale)

    with torch.enable_grad():
        x, scale = torch.ones(3), torch.full((3,), 2.0, requires_grad=True)
        with pytest.warns(FallbackWarning, match="no_grad"):
            compiled(function)(x, scale)
        assert_same(torch.autograd.grad(x.sum(), scale), torch.ones(3))


@pytest.mark.parametrize("function", [lambda x: x.lgamma() + 1, lambda x: x.to(torch.complex64) + 1])
def test_what_is_unsupported_runs_in_eager_after_one_warning(function):
    fast, x = compiled(function), torch.rand(3)
    with pytest.warns(FallbackWarning, match="lgamma|complex64"):
        fast(x)
    assert_same(fast(x), function(x))
    torch.compiler.reset()
    with pytest.raises(Exception, match="Kiln cannot compile a graph"):
        compiled(function, fallback=False)(x)


def test_takes_converters():
    fast = compiled(lambda x: x.lgamma(), converters={"aten.lgamma": lambda call, x: x + 1})
    assert_same(fast(torch.zeros(3)), torch.ones(3))


def test_refuses_an_unknown_option():
    with pytest.raises(Exception, match="no option 'thread'"):
        compiled(lambda x: x + 1, thread=1)(randn(3))
