"""Reads float checkpoints from before PyTorch 1.6, which its safe loader does not take.

Such a file is five pickles (three of header, the contents, and the keys of the storages), then
each storage as a count and its values. Here a pickle can name nothing that has an effect.
"""

import pickle
from collections import OrderedDict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Tensor = tuple[str, int, tuple[int, ...]]  # storage, offset and shape


def _tensor(
    storage: str, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], *_: object
) -> Tensor:
    if strides != tuple(int(np.prod(shape[axis + 1 :])) for axis in range(len(shape))):
        raise pickle.UnpicklingError("a tensor is not contiguous")
    return storage, offset, shape


_NAMES = {
    "collections.OrderedDict": OrderedDict,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch.FloatStorage": None,
}


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> object:
        if f"{module}.{name}" not in _NAMES:
            raise pickle.UnpicklingError(f"{module}.{name} has no place in a checkpoint")
        return _NAMES[f"{module}.{name}"]

    def persistent_load(self, identity: tuple[str, None, str]) -> str:
        return identity[2]


def read_weights(path: Path, section: str) -> dict[str, NDArray[np.float32]]:
    with path.open("rb") as file:
        *_, contents, keys = (_Reader(file).load() for _ in range(5))
        storages = {
            key: np.frombuffer(file.read(4 * int.from_bytes(file.read(8), "little")), "<f4")
            for key in keys
        }
    return {
        name: storages[key][offset : offset + int(np.prod(shape))].reshape(shape).copy()
        for name, (key, offset, shape) in contents[section].items()
    }
