"""Calls of operators, as Python expressions over named inputs. Each family is compiled as one model."""

import math

import torch

torch.manual_seed(0)

INPUTS = {
    "x": torch.randn(3, 4),
    "y": torch.randn(3, 4),
    "row": torch.randn(4),
    "one": torch.tensor(1.5),
    "double": torch.tensor(0.1, dtype=torch.float64),
    "none": torch.empty(0, 4),
    "odd": torch.tensor([[math.nan, math.inf, -math.inf, 0.0], [-0.0, 1.0, -1.0, 2.5], [-2.5, 0.5, 1e-10, 8.0]]),
    "half": torch.randn(3, 4).half(),
    "brain": torch.randn(3, 4).bfloat16(),
    "i": torch.tensor([[7, -7, 7, -7], [0, 1, -1, 6], [3, 3, -128, 100]]),
    "j": torch.tensor([2, 2, -2, -3], dtype=torch.int32),
    "byte": torch.tensor([0, 1, 200, 255], dtype=torch.uint8),
    "p": torch.tensor([[1, 0, 0, 1], [0, 0, 0, 0], [1, 1, 1, 0]]).bool(),
    "q": torch.tensor([1, 1, 0, 0]).bool(),
    "at": torch.tensor([2, 0, 2]),
    "grid": torch.tensor([[0, 2, 1], [1, 1, 0]]),
    "cube": torch.randn(3, 4, 5),
    "image": torch.randn(2, 4, 7, 6),
    "volume": torch.randn(1, 2, 4, 5, 3),
    "filters": torch.randn(4, 2, 3, 3),
    "heads": torch.randn(2, 4, 3, 8),
    "keys": torch.randn(2, 4, 4, 8),
    "points": torch.rand(2, 3, 2, 2) * 3 - 1.5,
}


def _each(template: str, words: str) -> list[str]:
    return [template.replace("@", word) for word in words.split()]


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.strip().splitlines()]


FAMILIES = {
    "unary": [
        *_each("odd.@()", "abs acos acosh asin asinh atan atanh ceil cos cosh erf exp exp2 expm1 floor isinf isnan"),
        *_each("odd.@()", "log log10 log1p log2 logical_not neg reciprocal round rsqrt sigmoid sign signbit sin"),
        *_each("odd.@()", "sinh sqrt tan tanh trunc isfinite nan_to_num frac"),
        *_each("i.@()", "abs ceil sign sqrt sigmoid bitwise_not isnan trunc round"),
        *_each("F.@(odd)", "relu relu6 elu selu leaky_relu hardtanh hardsigmoid softplus"),
        *_each("F.@(x)", "gelu silu mish hardswish glu logsigmoid"),
        *_each("odd[1:].to(torch.@)", "int8 int64 bool float16 float64"),
        *_lines("""
            F.gelu(x, approximate="tanh")
            F.softplus(x, 2, 1)
            F.prelu(x, row)
            torch.round(x, decimals=1)
            (odd[2, 2:] * 4).log2().floor()
            odd[2, 2].log1p() * 1e10
            x.view(torch.int32)
            ~p
            -byte
            none.exp()
            one.sin()
            F.dropout(x, training=False)
        """),
    ],
    "binary": [
        *_each("torch.@(odd, odd.flip(1))", "add sub mul div maximum minimum fmax fmin atan2 hypot copysign pow"),
        *_each("torch.@(odd, odd.flip(0))", "eq ne lt le gt ge logical_and logical_or logical_xor"),
        *_each("torch.@(i, j)", "div floor_divide remainder fmod bitwise_and bitwise_or bitwise_xor pow"),
        *_each("torch.@(x * 5, y)", "floor_divide remainder fmod"),
        *_each("torch.@(p, q)", "add mul maximum minimum lt eq bitwise_xor"),
        *_each("odd ** @", "2 3 0.5 -0.5 -1 0 1.5"),
        *_lines("""
            torch.div(i, j, rounding_mode="trunc")
            torch.div(x * 5, y, rounding_mode="trunc")
            torch.ones_like(x) // 0.1
            odd // 0.0
            -7 % j
            i % -3
            2**x
            i << 2
            i >> j.abs()
            torch.add(x, y, alpha=3)
            2 - i
            i + 0.5
            j + one
            x + double
            one * double
            j * i[0, 0]
            byte + 100
            byte + j
            byte > 199.5
            half * 1e5 * 1e-5
            half / (one * 1e5), half * 1e-3 * (double * 1e6), half // (one * 1e5)
            (torch.full_like(half, 0.1) - 0.1) * 1e4, torch.full_like(half, 1000) % 1.0004
            half + x
            half + brain
            brain * 0.1
            half == half[0, 0]
            p * 3
            none + row
            odd.clamp(-1, 2)
            x.clamp(y, y.flip(0))
            x.clamp(min=odd)
            i.clamp(max=2.5)
            torch.where(p, i, x)
            torch.where(p, 1.0, 0)
            x.masked_fill(q, -math.inf)
            torch.lerp(x, y, 0.3)
        """),
    ],
    "reductions": [
        *_each("odd.@(1)", "sum mean prod amax amin max min argmax argmin cumsum cumprod any all softmax"),
        *_each("x.@()", "sum mean prod max min argmax var std norm"),
        *_each("one.@(0)", "sum amax max argmin cumsum softmax sort any"),
        *_each("none.@(0)", "sum mean prod any all cumsum"),
        *_each("p.@(1)", "sum any all amax cumsum"),
        *_lines("""
            cube.sum((0, -1), keepdim=True)
            byte.sum()
            j.sum(dtype=torch.float64)
            half.mean(0)
            cube.argmax(keepdim=True)
            cube.var((0, 2), correction=2)
            torch.var_mean(x, 1, keepdim=True)
            x.log_softmax(0)
            x.logsumexp(1)
            [torch.linalg.vector_norm(x, order, 1) for order in (0, 1, 3, math.inf, -math.inf)]
            F.normalize(x)
            odd.sort(stable=True)
            i.sort(dim=0, descending=True, stable=True)
            cube.topk(2, 1)
            x.topk(3, largest=False)
            x.argsort()
            torch.searchsorted(i.sort().values, i)
            torch.searchsorted(i.sort().values, i, side="right", out_int32=True)
            torch.bucketize(odd, torch.tensor([-1.0, 0.5, 0.5, 2.5]))
            torch.bucketize(i, at.sort().values, right=True)
        """),
    ],
    "movement": _lines("""
        cube.permute(2, 0, 1).reshape(-1, 4)
        none.reshape(4, 0, 2)
        one.reshape(1, 1).squeeze()
        x[:, None].squeeze((0, 1))
        row.expand(2, -1)
        x.repeat(2, 1, 2)
        x.repeat_interleave(2, 1)
        cube[-1, 1:-1, ::2]
        cube[5:, -100:2]
        cube.split([1, 0, 4], 2)
        cube.chunk(2)
        cube.unbind(1)
        torch.cat([x, none, i, torch.empty(0)])
        torch.stack([x, y], -1)
        cube.flip(0, 2)
        cube.roll(2, 2)
        F.pad(cube, (1, -2, 0, 2), value=3)
        [F.pad(image, (2, -1, 1, 3), mode) for mode in ("reflect", "replicate")]
        F.pad(cube, (2, 1), "circular")
        cube.diagonal(1, 2, 0)
        x.diagonal(7)
        torch.diag(row, -1)
        cube.unfold(1, 2, 2)
        cube.as_strided((2, 3), (7, 2), 4)
        (x.t() + 1).as_strided((5,), (2,))
        x.tril(1), p.triu(-1)
        F.pixel_shuffle(image, 2)
        torch.arange(2, 11, 3), torch.arange(5, 0, -2), torch.arange(0, 1, 0.3), torch.arange(0)
        torch.linspace(0, 1, 5)
        torch.full((2, 0), 1), torch.full_like(i, 2.7), torch.zeros_like(half), x.new_ones(2)
        torch.eye(2, 3)
        F.one_hot(at, 4)
    """),
    "indices": _lines("""
        F.embedding(grid, x)
        x.index_select(1, at), one.index_select(0, at[1])
        cube.gather(1, grid[..., None]), x.gather(0, grid)
        x[at - 3]
        cube[:, grid]
        cube[at, grid]
        cube[:, at, grid]
        cube[at, :, grid]
        image[:, grid, :, at]
        x.take_along_dim(at[:, None], 1)
        x.nonzero(), p.nonzero(), one.nonzero()
        cube[p]
        x[:, q]
        x.masked_select(q)
        x.repeat_interleave(at, 0)
        x.scatter(1, grid[:1], y), x.scatter(0, grid, 7)
        x.scatter_add(0, grid, y), p.scatter_add(0, grid, p)
        [x.scatter_reduce(0, grid, y, how) for how in ("sum", "prod", "mean", "amax")]
        [i.scatter_reduce(1, grid, i, how, include_self=False) for how in ("prod", "mean", "amin")]
        x.scatter(0, grid, y, reduce="add"), x.scatter(0, grid, 2, reduce="multiply")
        x.index_add(0, at, y, alpha=2)
        x.index_fill(1, at, 5)
        x.index_put((at, at), row[:3], accumulate=True)
        put(cube, (slice(None), at[:2], at[1:]), x[:, :2])
        put(cube, (at[:2], slice(None), at[1:]), row)
        put(cube, p, 2.0)
        put(x, (slice(None), q), y[:, :2])
        put(cube, (slice(1, None), 2), row[0])
        put(cube, (..., slice(None, None, 2)), y[..., None])
        x.masked_scatter(p, cube)
        x.diagonal_scatter(row[:3], 1)
        [F.embedding_bag(grid.flatten(), x, at.sort().values, mode=mode) for mode in ("sum", "mean", "max")]
        F.embedding_bag(at, x, torch.tensor([0, 1, 3]), include_last_offset=True)
        F.embedding_bag(grid, x, per_sample_weights=y[:2, :3], mode="sum", padding_idx=1)
    """),
    "layers": _lines("""
        x @ y.t(), x @ row, row @ row, x @ cube, i @ i.t(), none.t() @ none
        F.linear(x, y, row[:3]), F.linear(half, half, half[:, 0]), F.linear(x, row)
        torch.addmm(odd[:, :3], x, y.t(), beta=0, alpha=2)
        torch.addmv(row[:3], x, row, beta=0.5, alpha=2)
        torch.baddbmm(cube[:, :, :4], cube, cube.mT, beta=0.5)
        torch.einsum("abc,ab->ca", cube, x)
        torch.cdist(x, y), torch.cdist(x, y, 1), F.pdist(x, 3)
        F.conv2d(image, filters, row, stride=(2, 1), padding=1, dilation=(1, 2), groups=2)
        F.conv1d(cube, filters.reshape(2, 4, 9)[..., :2], padding="same")
        F.conv3d(volume, filters[..., None])
        F.conv_transpose2d(image, filters, row, stride=2, padding=1, output_padding=1, groups=2)
        F.layer_norm(image, (7, 6)), F.layer_norm(x, (4,), row, y[0]), F.layer_norm(half, (4,), None, half[0])
        torch.native_layer_norm(x, (4,), row, None, 0.1)
        F.group_norm(image, 2, row, y[0])
        F.batch_norm(image, row, y[0].abs(), x[0], x[1])
        F.batch_norm(image, None, None, row, training=True)
        F.instance_norm(image, weight=row, bias=x[0])
        F.rms_norm(x, (4,), row)
        F.local_response_norm(image, 3)
        attend(heads, keys, keys.flip(3))
        attend(heads, keys, keys, is_causal=True, scale=0.5)
        attend(heads, keys, keys, p)
        attend(heads, keys, keys, x.masked_fill(~p, -math.inf))
        attend(heads, keys[:, :2], keys[:, 2:], p, enable_gqa=True)
        attend(heads, keys[:, :2], keys[:, :1], keys[..., :3, :4], enable_gqa=True)
    """),
    "windows": _lines("""
        F.max_pool2d(image, 3, 2, 1, ceil_mode=True, return_indices=True)
        F.max_pool2d(odd[None], 2, 1)
        F.max_pool1d(cube, 2, 1, dilation=2)
        F.max_pool3d(volume, 2, return_indices=True)
        F.avg_pool2d(image, 3, 2, 1, ceil_mode=True)
        F.avg_pool2d(image, 3, 2, 1, count_include_pad=False)
        F.avg_pool2d(cube, 2, divisor_override=3)
        F.avg_pool1d(cube, 2), F.avg_pool3d(volume, 2)
        [F.adaptive_avg_pool2d(image, size) for size in (1, (7, 3), (3, 4), (9, None))]
        F.adaptive_avg_pool1d(cube, 3), F.adaptive_avg_pool3d(volume, 2)
        F.adaptive_max_pool2d(image, (3, 4), return_indices=True)
        F.adaptive_max_pool3d(volume, (3, 2, 2), return_indices=True)
        F.unfold(image, 2, stride=2), F.fold(cube[..., :4], 3, 2)
        [F.interpolate(image, scale_factor=2, mode=mode) for mode in ("nearest", "nearest-exact", "bilinear")]
        [F.interpolate(image, (10, 4), mode=mode) for mode in ("nearest", "nearest-exact", "bilinear", "bicubic")]
        [F.interpolate(image, scale_factor=(1.1, 0.7), mode=mode) for mode in ("nearest", "bilinear", "bicubic")]
        [F.interpolate(image, (3, 9), mode=mode, align_corners=True) for mode in ("bilinear", "bicubic")]
        [F.interpolate(image, (3, 9), mode=mode, antialias=True) for mode in ("bilinear", "bicubic")]
        F.interpolate(cube, 1, mode="linear"), F.interpolate(volume, scale_factor=1.5, mode="trilinear")
        [F.grid_sample(image, points, "bilinear", edge, False) for edge in ("zeros", "border", "reflection")]
        [F.grid_sample(image, points, mode, "reflection", True) for mode in ("nearest", "bicubic")]
        [F.grid_sample(volume, points.reshape(1, 2, 2, 2, 3), mode, "zeros", False) for mode in ("nearest", "bilinear")]
    """),
}
