"""Schedules. docs/schedules.md says what each step requires."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from kiln import _native
from kiln._module import Module, PrimFunc
from kiln._objects import Size, from_native, to_native
from kiln.errors import ScheduleError


def _formula(symbol: str, *, reflected: bool = False) -> Callable[[Handle, Factor], Handle]:
    def apply(self: Handle, other: Factor) -> Handle:
        operands = _to_argument((other, self) if reflected else (self, other))
        return Handle(_native.Argument.formula(symbol, operands), self._steps | getattr(other, "_steps", frozenset()))

    return apply


class Handle:
    """A block, a loop or a sampled number that a step gave. It lasts until a step replaces what it stands for."""

    def __init__(self, native: _native.Argument, steps: frozenset[object] = frozenset()) -> None:
        self._native = native
        self._steps = steps  # Those whose results it is made of.

    __add__, __radd__ = _formula("+"), _formula("+", reflected=True)
    __sub__, __rsub__ = _formula("-"), _formula("-", reflected=True)
    __mul__, __rmul__ = _formula("*"), _formula("*", reflected=True)
    __floordiv__, __rfloordiv__ = _formula("//"), _formula("//", reflected=True)
    __mod__, __rmod__ = _formula("%"), _formula("%", reflected=True)


Block: TypeAlias = Handle | str
Factor: TypeAlias = Handle | int


@dataclass(frozen=True)
class Axis:
    """A loop, whose kind is such as "serial" or "parallel", or a block's axis, which is "spatial" or "reduce"."""

    name: str
    extent: Size
    kind: str


@dataclass(frozen=True)
class BlockInfo:
    name: str
    axes: tuple[Axis, ...]


class Trace(str):
    """The steps so far, as text that `Schedule.replay` and `kiln opt --trace` take."""

    def show(self) -> None:
        print(self, end="")


def _to_argument(given: Any, owned: set[object] | None = None) -> Any:
    def convert(other: Any) -> object:
        if isinstance(other, Handle):
            if owned is not None and not other._steps <= owned:
                raise ScheduleError("a block, a loop or a number comes from another schedule")
            return other._native
        if not callable(other):
            return other
        indices = [Handle(_native.Argument.index(axis)) for axis in range(len(inspect.signature(other).parameters))]
        items = other(*indices)
        return _native.Argument.index_map(len(indices), _to_argument(items if isinstance(items, Sequence) else [items]))

    return to_native(given, convert)


class Schedule:
    """Changes how the loops of a module's kernels run, and never what they compute.

    A step that cannot be proved right raises ScheduleError and changes nothing. A block may be given by its name.
    """

    def __init__(self, target: Module | PrimFunc, *, seed: int = 0) -> None:
        if not isinstance(target, Module | PrimFunc):
            raise TypeError(f"expected a module or a kernel, not {type(target).__name__}")
        self._native = _native.Schedule(target._native if isinstance(target, Module) else target._alone(), seed)
        self._given: set[object] = set()

    @property
    def mod(self) -> Module:
        """The module as it is now. Kiln's rules leave alone the kernels that steps have changed."""
        return Module._of(self._native.module())

    @property
    def trace(self) -> Trace:
        return Trace(self._native.trace())

    def replay(self, trace: str) -> None:
        """Takes the steps of a trace. It is parsed, never run."""
        self._native.run(trace)

    def copy(self) -> Schedule:
        """A checkpoint, for which the handles so far hold too."""
        copy = Schedule(Module())
        copy._native, copy._given = self._native.copy(), set(self._given)
        return copy

    def get(self, handle: Handle) -> Any:
        """The Axis of a loop, the BlockInfo of a block, or a sampled number."""
        match self._native.describe(_to_argument(handle, self._given)):
            case (name, extent, kind):
                return Axis(name, from_native(extent), kind)
            case (name, axes):
                return BlockInfo(name, tuple(Axis(*from_native(axis)) for axis in axes))
            case number:
                return number

    def _apply(self, step: str, *loops: Handle, **given: object) -> list[Handle]:
        arguments = {name: _to_argument(value, self._given) for name, value in {"*": loops, **given}.items()}
        results = self._native.apply(step, arguments)
        self._given.add(taken := object())
        return [Handle(result, frozenset([taken])) for result in results]

    def work_on(self, func_name: str) -> None:
        """Chooses the function in which names are looked up."""
        self._apply("work_on", func_name=func_name)

    def get_sblock(self, name: str, func_name: str | None = None) -> Handle:
        """Finds a block."""
        return self._apply("get_sblock", name=name, func_name=func_name)[0]

    def get_loops(self, block: Block) -> list[Handle]:
        """A block's loops, outermost first."""
        return self._apply("get_loops", block=block)

    def get_child_blocks(self, block_or_loop: Block) -> list[Handle]:
        """The outermost blocks inside. `"root"` is the whole function."""
        return self._apply("get_child_blocks", block_or_loop=block_or_loop)

    def get_output_blocks(self, scope_block: Block) -> list[Handle]:
        """Those of them that write an output."""
        return self._apply("get_output_blocks", scope_block=scope_block)

    def get_producers(self, block: Block) -> list[Handle]:
        """The earlier blocks that write what it uses."""
        return self._apply("get_producers", block=block)

    def get_consumers(self, block: Block) -> list[Handle]:
        """The later blocks that use what it writes."""
        return self._apply("get_consumers", block=block)

    def split(self, loop: Handle, factors: Sequence[Factor | None], **ignored: bool) -> list[Handle]:
        """One loop for each factor. None is the factor that covers the rest."""
        return self._apply("split", loop=loop, factors=factors, **ignored)

    def fuse(self, *loops: Handle, **ignored: bool) -> Handle:
        """Merges loops that are directly nested."""
        return self._apply("fuse", *loops, **ignored)[0]

    def reorder(self, *loops: Handle) -> None:
        """Puts loops in this order."""
        self._apply("reorder", *loops)

    def loop_partition(self, loop: Handle, factors: Sequence[Factor | None], **ignored: bool) -> list[Handle]:
        """Consecutive loops of these extents."""
        return self._apply("loop_partition", loop=loop, factors=factors, **ignored)

    def add_unit_loop(self, block_or_loop: Block) -> Handle:
        """Wraps it in a loop of one iteration."""
        return self._apply("add_unit_loop", block_or_loop=block_or_loop)[0]

    def parallel(self, loop: Handle) -> None:
        """Shares a loop among threads."""
        self._apply("parallel", loop=loop)

    def vectorize(self, loop: Handle) -> None:
        """Gives each iteration one lane of a vector."""
        self._apply("vectorize", loop=loop)

    def unroll(self, loop: Handle) -> None:
        """Copies a loop's body."""
        self._apply("unroll", loop=loop)

    def bind(self, loop: Handle, thread_axis: str) -> None:
        """Binds a loop to an axis such as `"threadIdx.x"`."""
        self._apply("bind", loop=loop, thread_axis=thread_axis)

    def compute_at(self, block: Block, loop: Handle, preserve_unit_loops: bool = False, index: int = -1) -> None:
        """Computes in each iteration what that iteration reads."""
        self._apply("compute_at", block=block, loop=loop, preserve_unit_loops=preserve_unit_loops, index=index)

    def reverse_compute_at(
        self, block: Block, loop: Handle, preserve_unit_loops: bool = False, index: int = -1
    ) -> None:
        """Computes in each iteration what that iteration makes possible."""
        self._apply("reverse_compute_at", block=block, loop=loop, preserve_unit_loops=preserve_unit_loops, index=index)

    def compute_inline(self, block: Block) -> None:
        """Replaces the loads of a block's result by its value."""
        self._apply("compute_inline", block=block)

    def reverse_compute_inline(self, block: Block) -> None:
        """Folds a block into its producer."""
        self._apply("reverse_compute_inline", block=block)

    def cache_read(
        self,
        block: Block,
        read_buffer_index: int | str,
        storage_scope: str,
        consumer_blocks: Sequence[Block] | None = None,
    ) -> Handle:
        """Makes all readers of a buffer, or those named, read a copy."""
        return self._apply(
            "cache_read",
            block=block,
            read_buffer_index=read_buffer_index,
            storage_scope=storage_scope,
            consumer_blocks=consumer_blocks,
        )[0]

    def cache_write(self, block: Block, write_buffer_index: int | str, storage_scope: str) -> Handle:
        """Makes a block write a copy, which a new block stores."""
        return self._apply(
            "cache_write", block=block, write_buffer_index=write_buffer_index, storage_scope=storage_scope
        )[0]

    def pack_read(self, block: Block, read_buffer_index: int | str, loop: Handle, storage_scope: str) -> Handle:
        """Copies what a block reads during a loop, in the order of reading."""
        return self._apply(
            "pack_read", block=block, read_buffer_index=read_buffer_index, loop=loop, storage_scope=storage_scope
        )[0]

    def pack_write(self, block: Block, loop: Handle, storage_scope: str) -> Handle:
        """Collects what a block writes during a loop, and stores it after."""
        return self._apply("pack_write", block=block, loop=loop, storage_scope=storage_scope)[0]

    def prefetch_at(
        self, block: Block, read_buffer_index: int | str, loop: Handle, index_map: Callable[..., Any]
    ) -> None:
        """Prefetches an element, given by a function of the loops down to `loop`."""
        self._apply("prefetch_at", block=block, read_buffer_index=read_buffer_index, loop=loop, index_map=index_map)

    def set_scope(self, block: Block, buffer_index: int | str, storage_scope: str) -> None:
        """Moves a temporary to another memory."""
        self._apply("set_scope", block=block, buffer_index=buffer_index, storage_scope=storage_scope)

    def storage_align(self, block: Block, buffer_index: int | str, axis: int, factor: int, offset: int) -> None:
        """Pads a stride to `offset` more than a multiple of `factor`."""
        self._apply("storage_align", block=block, buffer_index=buffer_index, axis=axis, factor=factor, offset=offset)

    def transform_layout(
        self, block: Block, buffer: str | tuple[str, int], index_map: Callable[..., Any], **ignored: bool
    ) -> None:
        """Moves a temporary's elements, as by `lambda i, j: (j // 8, i, j % 8)`."""
        self._apply("transform_layout", block=block, buffer=buffer, index_map=index_map, **ignored)

    def pad_einsum(self, block: Block, padding: Sequence[int]) -> None:
        """Rounds each axis up to a multiple."""
        self._apply("pad_einsum", block=block, padding=padding)

    def pad_tile(self, block: Block, loop: Handle) -> None:
        """Drops the last tile's guard along a spatial loop."""
        self._apply("pad_tile", block=block, loop=loop)

    def decompose_reduction(self, block: Block, loop: Handle) -> Handle:
        """Moves a reduction's init before the loop, and gives its block."""
        return self._apply("decompose_reduction", block=block, loop=loop)[0]

    def rfactor(self, loop: Handle, factor_axis: int) -> Handle:
        """Keeps a partial result for each iteration of a reduce loop."""
        return self._apply("rfactor", loop=loop, factor_axis=factor_axis)[0]

    def rfactor_locally(self, block: Block, loops: Sequence[Handle]) -> list[Handle]:
        """As `rfactor`, for one result at a time, in local memory."""
        return self._apply("rfactor_locally", block=block, loops=loops)

    def blockize(self, target: Handle, **ignored: bool) -> Handle:
        """Wraps a loop in a block."""
        return self._apply("blockize", target=target, **ignored)[0]

    def tensorize(self, block_or_loop: Block, tensor_intrin: str, **ignored: bool) -> None:
        """Puts in the module's `NAME_impl` for what its `NAME_desc` computes."""
        self._apply("tensorize", block_or_loop=block_or_loop, tensor_intrin=tensor_intrin, **ignored)

    def annotate(self, block_or_loop: Block, ann_key: str, ann_val: object) -> None:
        """Leaves a hint."""
        self._apply("annotate", block_or_loop=block_or_loop, ann_key=ann_key, ann_val=ann_val)

    def unannotate(self, block_or_loop: Block, ann_key: str) -> None:
        """Removes a hint."""
        self._apply("unannotate", block_or_loop=block_or_loop, ann_key=ann_key)

    def enter_postproc(self) -> None:
        """Marks where a tuner's clean-up begins."""
        self._apply("enter_postproc")

    def seed(self, seed: int) -> None:
        """Restarts the draws."""
        self._apply("seed", seed=seed)

    def sample_perfect_tile(
        self, loop: Handle, n: int, max_innermost_factor: int = 16, decision: Sequence[int] | None = None
    ) -> list[Handle]:
        """Draws `n` factors of a loop's extent."""
        return self._apply(
            "sample_perfect_tile", loop=loop, n=n, max_innermost_factor=max_innermost_factor, decision=decision
        )

    def sample_partitioned_tile(
        self,
        loop: Handle,
        n: int,
        partition_pos: int = 0,
        innerpart_factor: int = 1,
        decision: Sequence[int] | None = None,
    ) -> list[Handle]:
        """Draws factors, of which those from `partition_pos` on give a multiple of `innerpart_factor`."""
        return self._apply(
            "sample_partitioned_tile",
            loop=loop,
            n=n,
            partition_pos=partition_pos,
            innerpart_factor=innerpart_factor,
            decision=decision,
        )

    def sample_categorical(
        self, candidates: Sequence[int], probs: Sequence[float], decision: int | None = None
    ) -> Handle:
        """Draws a candidate."""
        return self._apply("sample_categorical", candidates=candidates, probs=probs, decision=decision)[0]

    def sample_compute_location(self, block: Block, decision: int | None = None) -> Handle:
        """Draws a place for `compute_at`."""
        return self._apply("sample_compute_location", block=block, decision=decision)[0]

    get_block = get_sblock
