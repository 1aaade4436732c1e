"""Damaged, mismatched and hostile weight files."""

import json
import os
import shutil
import struct
import zipfile

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

WEIGHTS = "model-00001-of-00001.safetensors"
MATRIX = "decoder.3.transformer.layers.0.ffn.0.weight"
ROWS = np.full((1, 17), 5)


def refusal(program, kind):
    program.run("--network", kind, "--model", "model", status=1)
    return program.said


def with_entry(data, **changes):
    size = struct.unpack("<Q", data[:8])[0]
    index = json.loads(data[8 : 8 + size])
    index[MATRIX] |= changes
    text = json.dumps(index).encode()
    return struct.pack("<Q", len(text)) + text + data[8 + size :]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            lambda data: with_entry(data, shape=[64, 64]),
            f"{MATRIX} is 64 x 64, but should be 128 x 32",
        ),
        (lambda data: with_entry(data, shape=[2**20, 2**20]), f"{MATRIX} is 1048576 x 1048576"),
        (lambda data: with_entry(data, shape=[2**62, 2**62]), f"{MATRIX} has an impossible shape"),
        (lambda data: with_entry(data, data_offsets=[2**40, 2**40 + 16384]), "cut short"),
        (lambda data: with_entry(data, dtype="F8_E4M3"), "unsupported type F8_E4M3"),
        (lambda data: data[:100_000], "but the file is cut short"),
        (lambda data: b"\xff" * 8 + data[8:], "index is cut short"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
)
def test_bad_safetensors(speechd, tiny_codec, change, cause):
    path = shutil.copytree(tiny_codec, speechd.folder / "model") / WEIGHTS
    path.write_bytes(change(path.read_bytes()))
    assert cause in refusal(speechd, "decoder")


def test_a_nan_is_named(speechd, tiny_codec):
    path = shutil.copytree(tiny_codec, speechd.folder / "model") / WEIGHTS
    weights = load_file(path)
    weights[MATRIX][3, 3] = np.nan
    save_file(weights, path)
    assert f"{MATRIX} holds a NaN" in refusal(speechd, "decoder")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"d_model": 32', '"d_model": 32768', "is 32 x 192, but should be 32768 x 192"),
        ('"num_layers": 1', '"num_layers": 2', "layers.1.norm1.weight is missing"),
        ('"context_duration": 0.5', '"context_duration": 1e9', "context_duration should be from"),
        ('"patch_size": 4', '"patch_size": 5', "patch_size of 5"),
        ("{", "[", "config.json is damaged"),
    ],
)
def test_options_that_do_not_fit(speechd, tiny_codec, old, new, cause):
    path = shutil.copytree(tiny_codec, speechd.folder / "model") / "config.json"
    path.write_text(path.read_text().replace(old, new))
    assert cause in refusal(speechd, "decoder")


class Call:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize("protocol", [2, 4])
def test_a_pickle_runs_nothing(speechd, tiny_voice, protocol):
    path = shutil.copytree(tiny_voice, speechd.folder / "model") / "pytorch_model.bin"
    torch.save(torch.load(path) | {"extra": Call()}, path, pickle_protocol=protocol)
    assert "refused the pickle global posix.mkdir" in refusal(speechd, "embed")
    assert not (speechd.folder / "ran").exists()


def test_a_cut_archive(speechd, tiny_voice):
    path = shutil.copytree(tiny_voice, speechd.folder / "model") / "pytorch_model.bin"
    with zipfile.ZipFile(tiny_voice / path.name) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name)[: 1000 if name.endswith("data/0") else None])
    assert "audio_embeddings.0.weight is 1024 x 32, but its storage has only 500" in refusal(
        speechd, "embed"
    )
    path.write_bytes(path.read_bytes()[:-5000])
    assert "cut short" in refusal(speechd, "embed")


def test_weights_load_however_they_were_saved(speechd, tiny_voice):
    expected = speechd.network("embed", ROWS, tiny_voice)
    path = shutil.copytree(tiny_voice, speechd.folder / "model") / "pytorch_model.bin"
    weights = {name: values.float() for name, values in torch.load(path).items()}
    views = torch.cat([values.ravel() for values in weights.values()]).split(
        [values.numel() for values in weights.values()]
    )
    torch.save(
        {name: view.view_as(weights[name]) for name, view in zip(weights, views, strict=True)}, path
    )
    assert np.array_equal(speechd.network("embed", ROWS, "model"), expected)
    path.unlink()
    save_file(weights, path.with_name("model.safetensors"))
    assert np.array_equal(speechd.network("embed", ROWS, "model"), expected)
