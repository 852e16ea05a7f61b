"""The converters of PyTorch's operators, by family. To add one, decorate a function with its family's table."""

from kiln.torch._convert import (
    activation,
    attention,
    create,
    elementwise,
    gather,
    linear,
    movement,
    normalize,
    reduce,
    resize,
    scalar,
    scatter,
    window,
)
from kiln.torch._convert.call import Converter

_FAMILIES = (
    activation,
    attention,
    create,
    elementwise,
    gather,
    linear,
    movement,
    normalize,
    reduce,
    resize,
    scalar,
    scatter,
    window,
)

BUILT_IN: dict[str, Converter] = {name: it for family in _FAMILIES for name, it in family.converts.by_name.items()}
