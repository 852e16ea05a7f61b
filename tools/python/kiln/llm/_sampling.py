import dataclasses
import math
import secrets

import numpy as np
from numpy.typing import ArrayLike

from kiln import _native


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sampling:
    """How a token is chosen from logits. The first three apply in their order, and the default is greedy.

    Attributes:
        temperature: With 0, the likeliest token is taken.
        top_k: Keeps so many of the likeliest tokens, or with 0 all.
        top_p: Keeps the fewest that have this share of the probability.
        seed: With None, each generation has a new one.
    """

    temperature: float = 0
    top_k: int = 0
    top_p: float = 1
    seed: int | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.temperature < math.inf:
            raise ValueError(f"the temperature must be 0 or more, not {self.temperature}")
        if not isinstance(self.top_k, int | np.integer) or not 0 <= self.top_k < 2**63:
            raise ValueError(f"top_k must be a whole number that is 0 or more, not {self.top_k}")
        if not 0 < self.top_p <= 1:
            raise ValueError(f"top_p must be above 0 and at most 1, not {self.top_p}")

    def choose(self, logits: ArrayLike, draw: int) -> int:
        """A token for one row of logits. With a seed it depends on them and `draw` alone, such as the length."""
        row = np.ascontiguousarray(logits, np.float32)
        if row.ndim != 1:
            raise ValueError(f"expected one row of logits, not the shape {list(row.shape)}")
        seed = secrets.randbits(64) if self.seed is None else int(self.seed) % 2**64
        return _native.sample(row, self.temperature, self.top_k, self.top_p, seed, draw)
