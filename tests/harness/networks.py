"""Bad networks. Each is seeded, so the nth packet meets the same fate whichever codec sends it."""

import random
import time
from collections.abc import Callable

from .call import Network


def random_loss(chance: float) -> Network:
    rng = random.Random(1)
    return lambda packet: [] if rng.random() < chance else [(0, packet)]


def bursts(share: float, mean_length: float) -> Network:
    rng, losing = random.Random(1), False

    def carry(packet: bytes) -> list[tuple[float, bytes]]:
        nonlocal losing
        losing = rng.random() < (
            1 - 1 / mean_length if losing else share / (1 - share) / mean_length
        )
        return [] if losing else [(0, packet)]

    return carry


def jitter(most_seconds: float, duplicates: float = 0) -> Network:
    rng = random.Random(1)
    return lambda packet: [
        (rng.uniform(0, most_seconds), packet) for _ in range(1 + (rng.random() < duplicates))
    ]


def outage(start: float, seconds: float, clock: Callable[[], float] = time.monotonic) -> Network:
    begins = clock() + start
    return lambda packet: [] if 0 <= clock() - begins < seconds else [(0, packet)]
