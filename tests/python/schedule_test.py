import kiln
import numpy as np
import pytest
from kiln import _native, te, transform
from numpy.testing import assert_allclose

from tests.python.models import dense, expected_dense, random

TOLERANCE = {"rtol": 1e-4, "atol": 1e-4}


@pytest.fixture
def matmul():
    a, b, k = te.placeholder((20, 32), name="A"), te.placeholder((32, 48), name="B"), te.reduce_axis(32)
    y = te.compute((20, 48), lambda i, j: te.sum(a[i, k] * b[k, j], k), name="Y")
    return te.create_prim_func([a, b, te.compute(y.shape, lambda i, j: te.max(y[i, j], 0), name="C")])


def check(schedule):
    a, b = random(20, 32), random(32, 48)
    assert_allclose(schedule.mod["main"](a, b), np.maximum(a @ b, 0), **TOLERANCE)


def test_has_a_method_for_every_step():
    assert [step for step in _native.Schedule.steps() if not hasattr(kiln.Schedule, step)] == []


def test_steps_and_their_trace(matmul):
    schedule = kiln.Schedule(matmul, seed=3)
    _, j, k = schedule.get_loops(schedule.get_sblock("Y"))
    outer, inner = schedule.sample_perfect_tile(j, n=2)
    j0, j1 = schedule.split(j, [outer, inner * 1])
    schedule.reorder(j0, k, j1)
    schedule.reverse_compute_at("C", j0)
    schedule.vectorize(j1)
    schedule.cache_read("Y", 1, "global")
    schedule.transform_layout("Y", ("read", 1), lambda k, j: (j // 8, k, j % 8))
    schedule.decompose_reduction("Y", k)
    assert (schedule.get(j1).extent, schedule.get(j1).kind) == (schedule.get(inner), "vectorized")
    check(schedule)

    again = kiln.Schedule(matmul, seed=4)
    again.replay(schedule.trace)
    assert again.mod == schedule.mod != kiln.Schedule(matmul).mod


def test_a_refused_step_changes_nothing(matmul):
    schedule = kiln.Schedule(matmul)
    i, _, k = schedule.get_loops("Y")
    before = schedule.copy()
    with pytest.raises(kiln.ScheduleError, match="carries the reduction"):
        schedule.parallel(k)
    assert (schedule.mod, schedule.trace) == (before.mod, before.trace)
    schedule.split(i, [None, 3])
    with pytest.raises(kiln.ScheduleError, match="is gone"):
        schedule.parallel(i)
    before.parallel(i)
    check(before)


def test_handles_belong_to_their_schedule(matmul):
    first, second = kiln.Schedule(matmul), kiln.Schedule(matmul)
    second.get_loops("C")
    with pytest.raises(kiln.ScheduleError, match="another schedule"):
        second.parallel(first.get_loops("Y")[0])
    with pytest.raises(kiln.ScheduleError, match="another schedule"):
        second.split(second.get_loops("C")[0], [None, first.sample_categorical([4], [1.0]) + 0])


def test_rules_in_python():
    def spread_reductions(schedule):
        for block in schedule.get_child_blocks("root"):
            if [axis.kind for axis in schedule.get(block).axes] == ["spatial", "spatial", "reduce"]:
                rows, _, _ = schedule.get_loops(block)
                schedule.parallel(rows)
                return True
        return False

    pipeline = transform.Sequential(["fuse", transform.apply_rules(lambda schedule: False, spread_reductions)])
    module = pipeline(kiln.from_onnx(dense()))
    assert module.script().count("T.parallel") == 1
    assert_allclose(kiln.compile(module)(random(5, 16))[0], expected_dense(random(5, 16)), **TOLERANCE)
    with pytest.raises(TypeError, match="whether it applies"):
        transform.apply_rules(lambda schedule: None)(module)
