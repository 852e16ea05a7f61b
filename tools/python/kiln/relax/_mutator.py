"""Graph passes in Python."""

from __future__ import annotations

from typing import Any

from kiln import _native
from kiln._module import Function, Module
from kiln._objects import Binding, Value
from kiln.errors import CompileError
from kiln.relax._draft import Draft


class Mutator:
    """A pass that offers each operator of each graph function, in order, to `visit`.

        class ReluToGelu(relax.Mutator):
            def visit(self, binding):
                if binding.op == "nn.relu":
                    return R.nn.gelu(binding.args[0])

    Whatever ends up unused is dropped. Branches, loops, checks and calls out are kept as they are.
    """

    _producers: dict[Value, Binding]

    def visit(self, binding: Binding) -> Any:
        """Returns what replaces the binding's outputs, with the same types, or None to keep it."""
        raise NotImplementedError

    def producer(self, value: Value) -> Binding | None:
        """The binding that defines `value`, or None if it is a parameter or `visit` has made it."""
        return self._producers.get(value)

    def __call__(self, module: Module) -> Module:
        native = module._native
        for name, function in module.items():
            if isinstance(function, Function):
                native = self._rewrite(native, name)
        return Module._of(native)

    def _rewrite(self, module: _native.Module, name: str) -> _native.Module:
        draft = Draft(module, name, rewrites=True)
        self._producers = {}
        replaced: dict[_native.Value, _native.Value] = {}
        with draft.opened():
            for native in _native.graph_bindings(module, name):
                inputs = [replaced.get(value, value) for value in native.inputs()]
                binding = Binding._of(native, map(Value, inputs))
                draft.evaluate("R.sources(*_0)", (native.sources(),))
                results = None if native.is_host() else self.visit(binding)
                if results is None:
                    draft.native.keep(native, inputs)
                    self._producers |= dict.fromkeys(binding.outputs, binding)
                else:
                    replaced |= _replacements(draft, binding, results)
        return draft.native.finish([(label, replaced.get(it, it)) for label, it in _native.graph_results(module, name)])


def _replacements(draft: Draft, binding: Binding, results: Any) -> dict[_native.Value, _native.Value]:
    values = draft.evaluate("_0", (results if isinstance(results, tuple | list) else (results,),))
    types = [value._native.type() if isinstance(value, Value) else None for value in values]
    if types != [output._native.type() for output in binding.outputs]:
        raise CompileError(f"`{binding}` cannot be replaced by {results!r}: the types must stay")
    return {old._native: new._native for old, new in zip(binding.outputs, values, strict=True)}
