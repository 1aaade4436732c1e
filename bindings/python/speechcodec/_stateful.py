"""Lets an object whose state is in the library be copied and pickled, by replaying its calls."""

import threading
from typing import Any

import numpy as np

# The input that is remembered: about nine minutes of 16-bit audio at 16 kHz, or hours of codes.
MOST_BYTES = 16 << 20
CALL_BYTES = 256

Call = tuple[str, tuple[Any, ...]]


def _rebuild(kind: type["Stateful"], settings: dict[str, Any], calls: list[Call]) -> "Stateful":
    copy = kind(**settings)
    for method, arguments in calls:
        getattr(copy, method)(*arguments)
    return copy


class Stateful:
    def __init__(self, **settings: object) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._forget()

    def _forget(self) -> None:
        self._calls: list[Call] = []
        self._bytes = 0

    def _remember(self, method: str, *arguments: object) -> None:
        """Call it with the lock held."""
        self._bytes += CALL_BYTES + sum(x.nbytes for x in arguments if isinstance(x, np.ndarray))
        if self._bytes > MOST_BYTES:
            self._calls.clear()
            return
        kept = (x.copy() if isinstance(x, np.ndarray) else x for x in arguments)
        self._calls.append((method, tuple(kept)))

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            if self._bytes > MOST_BYTES:
                raise TypeError(
                    f"this {type(self).__name__} is over {MOST_BYTES >> 20} MB into its stream, "
                    "too far to be copied; reset() it first"
                )
            return _rebuild, (type(self), self._settings, list(self._calls))
