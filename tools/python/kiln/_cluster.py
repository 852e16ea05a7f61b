"""Tuning on Ray. Each node runs `kiln tune` on a copy of the records, and this process keeps the copies in step.

A node builds and measures in turns, so nothing disturbs its times. Whatever one has learnt is in the records, so its
death loses only its last second.
"""

import itertools
import math
import sys
import time
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from kiln import _compiler, _records
from kiln._job import Job, Limits
from kiln._progress import Progress
from kiln._worker import Answer, Parcel, Worker
from kiln.errors import KilnError

_POLL_SECONDS = 0.5
_PATIENCE_SECONDS = 120.0  # Also for other work to leave a node.
_PARTING_SECONDS = 10.0
_MOST_RESTARTS = 3


@dataclass(eq=False)
class _Node:
    id: str
    name: str
    cpus: float
    worker: Any = None
    answer: Any = None  # To a request that has not been heard yet.
    deadline: float = math.inf
    is_running: bool = False
    sent: int = 0  # How many of the lines it has seen.
    restarts: int = 0


class Cluster:
    def __init__(self, job: Job, records: Path, resource: str | None, display: Progress) -> None:
        # Otherwise Ray would start a cluster of its own, which listens on every address.
        if not ray.is_initialized():
            raise RuntimeError("join a Ray cluster first, with ray.init(address)")
        self._records, self._display = records, display
        self._lines = _records.read(records)
        self._known = set(self._lines)
        self._trials = 0
        self._nodes = [
            _Node(node["NodeID"], node["NodeManagerAddress"], node["Resources"]["CPU"])
            for node in ray.nodes()
            if node["Alive"] and node["Resources"].get("CPU") and node["Resources"].get(resource or "CPU")
        ]
        if not self._nodes:
            marked = f" and the resource {resource!r}" if resource else ""
            raise RuntimeError(f"no node of the Ray cluster has CPUs{marked}")
        _records.append(records, [])
        self._parcel = ray.put(Parcel.of(job))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self._halt(_PARTING_SECONDS)
        finally:
            for node in list(self._nodes):
                self._dismiss(node)

    def tune(self, limits: Limits) -> dict[str, Any]:
        """Gives the report of the run that chooses, with the count of all trials."""
        self._hire()
        self._search(limits)
        self._halt(_PATIENCE_SECONDS)
        return {**self._choose(), "trials": self._trials}

    def _start(self, node: _Node) -> None:
        place = NodeAffinitySchedulingStrategy(node.id, soft=False)
        # It takes all of the node, and its GPUs stay visible.
        environment = {"env_vars": {"RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}}
        options = {"num_cpus": node.cpus, "scheduling_strategy": place, "runtime_env": environment}
        node.worker, node.sent = ray.remote(Worker).options(**options).remote(self._parcel), 0

    def _dismiss(self, node: _Node) -> None:
        self._nodes.remove(node)
        if node.worker is not None:
            ray.wait([node.worker.close.remote()], timeout=1)
            ray.kill(node.worker)

    def _drop(self, node: _Node, why: BaseException) -> None:
        """What fails on every node, such as a bad model, is raised."""
        self._dismiss(node)
        if not self._nodes:
            raise why
        warnings.warn(f"kiln.tune goes on without the node {node.name}: {why}", RuntimeWarning, stacklevel=2)

    def _hire(self) -> None:
        """Keeps the largest group of nodes that are alike, since records are for one kind of machine."""
        self._display.advance("waiting for the nodes")
        for node in self._nodes:
            self._start(node)
        answers = {node: node.worker.describe.remote() for node in self._nodes}
        ready, _ = ray.wait(list(answers.values()), num_returns=len(answers), timeout=_PATIENCE_SECONDS)
        resources = {it["NodeID"]: it["Resources"] for it in ray.nodes()}
        kinds = {}
        for node, answer in answers.items():
            try:
                build, machine = ray.get(answer) if answer in ready else (None, None)
            except RayError as error:
                self._drop(node, KilnError(f"the node's worker cannot start: {error}"))
                continue
            if build != _compiler.build():
                self._drop(node, KilnError("the node has another build of Kiln" if build else "the node is busy"))
                continue
            gpus = sorted(name for name in resources[node.id] if name.startswith("accelerator_type:"))
            kinds[node] = " ".join([machine, *gpus]) if machine else ""
        usual = Counter(kinds.values()).most_common(1)[0][0]
        for node, kind in kinds.items():
            if kind != usual:
                self._drop(node, KilnError(f"it is {kind}, not {usual}"))

    def _ask(self, node: _Node, start: Limits | None = None) -> None:
        news, node.sent = self._lines[node.sent :], len(self._lines)
        node.answer = node.worker.exchange.remote(news, start, _POLL_SECONDS)
        node.deadline, node.is_running = time.monotonic() + _PATIENCE_SECONDS, True

    def _keep(self, answer: Answer) -> None:
        fresh = [line for line in dict.fromkeys(answer.lines) if line not in self._known]
        _records.append(self._records, fresh)
        self._known.update(fresh)
        self._lines += fresh
        self._trials += sum(map(_records.is_trial, fresh))

    def _hear(self, node: _Node) -> Answer | None:
        """None if its run is lost. It then has a new worker, or has been dropped."""
        pending, node.answer, node.is_running = node.answer, None, False
        try:
            answer: Answer = ray.get(pending, timeout=max(node.deadline - time.monotonic(), 0))
        except RayError as error:
            node.restarts += 1
            if node.restarts <= _MOST_RESTARTS and any(it["NodeID"] == node.id and it["Alive"] for it in ray.nodes()):
                ray.kill(node.worker)
                self._start(node)
            else:
                self._drop(node, KilnError(f"the node's worker is lost ({type(error).__name__})"))
            return None
        self._keep(answer)
        if answer.error is not None:
            self._drop(node, answer.error)
            return None
        node.is_running = answer.report is None
        return answer

    def _search(self, limits: Limits) -> None:
        end = time.monotonic() + (limits.seconds or math.inf)
        most = math.inf if limits.trials is None else limits.trials
        seeds = itertools.count(limits.seed, 1 << 20)  # A run gives the next ones to its kernels.
        finished: set[_Node] = set()
        while self._trials < most and (searching := [node for node in self._nodes if node not in finished]):
            seconds = None if limits.seconds is None else max(end - time.monotonic(), 0.01)
            trials = None if limits.trials is None else limits.trials - self._trials
            left = "" if seconds is None else f", {seconds:.0f} s left"
            self._display.advance(f"{self._trials} trials on {len(searching)} nodes{left}")
            for node in searching:
                if node.answer is None:
                    self._ask(node, None if node.is_running else Limits(seconds, trials, next(seeds), chooses=False))
            ready, _ = ray.wait([node.answer for node in searching], timeout=_POLL_SECONDS)
            for node in searching:
                is_due = node.answer in ready or time.monotonic() > node.deadline
                if is_due and self._hear(node) and not node.is_running:
                    finished.add(node)

    def _halt(self, seconds: float) -> None:
        """Ends all runs, and keeps what they have found."""
        running = [node for node in self._nodes if node.is_running]
        answers = [node.answer for node in running if node.answer] + [node.worker.stop.remote() for node in running]
        for node in running:
            node.answer, node.is_running = None, False
        for answer in ray.wait(answers, num_returns=len(answers), timeout=seconds)[0] if answers else ():
            try:
                self._keep(ray.get(answer))
            except RayError:  # Whoever next asks that node finds out.
                continue

    def _choose(self) -> dict[str, Any]:
        self._display.advance("measuring the best in the model")
        while True:
            node = self._nodes[0]
            self._ask(node, None if node.is_running else Limits(None, 0, 0))
            if (answer := self._hear(node)) and answer.report is not None:
                sys.stderr.write(answer.notes)
                return answer.report
