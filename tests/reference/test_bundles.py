"""Core ML bundles with random weights, against an interpreter of their five graphs."""

import shutil
import sys

import numpy as np
import pytest

from ..support import decibels, shared


@pytest.fixture
def oracle(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(shared("tools"))
    import drive

    return drive


@pytest.fixture
def bundle(oracle, tmp_path):
    import mil

    def make(graph):
        mil.write_bundle(shared(f"graphs/{graph}.mil"), tmp_path / "x.mlmodelc", seed=7)
        return mil.Bundle(tmp_path / "x.mlmodelc")

    yield make
    shutil.rmtree(tmp_path / "x.mlmodelc")


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def test_the_patch_encoder(fast, bundle):
    graph, clips = bundle("patch-encoder"), normal(2, 197, 64)
    expected = [graph.run(specgram=clip[None])["embedding"][0] for clip in clips]
    assert decibels(expected, fast.network("patch-encoder", clips, "x.mlmodelc")) > 60


def test_the_decoder_keeps_its_window_edge(fast, bundle, oracle):
    """The edge shows from frame 50 on."""
    latents = normal(56, 768)
    expected = oracle.decode(bundle("codec-decoder-step"), latents).T.reshape(56, -1)
    ours = fast.network("decoder", latents, "x.mlmodelc").reshape(56, -1)
    assert min(map(decibels, expected, ours)) > 60
    fast.refuses(b"", "--network runs it", "--model", "x.mlmodelc")


def test_embedding_and_sampling(fast, bundle):
    graph, rng = bundle("tts-embed-sample"), np.random.default_rng(0)
    rows = rng.integers(0, [16384] + [1025] * 16, (128, 17), dtype=np.int32)
    rows[::2, 3:] = 1024
    (expected,) = graph.run("embed128", input_ids=rows[None]).values()
    assert decibels(expected[0], fast.network("embed", rows, "x.mlmodelc")) > 60

    steps = np.hstack([normal(12, 768), rng.random((12, 17), np.float32)])
    seen, expected = np.zeros((1, 16, 1024), np.float32), []
    ours = fast.network("heads", steps, "x.mlmodelc")
    for step, drawn in zip(steps[:, None], ours, strict=True):
        out = graph.run(
            "sample",
            global_hidden=step[:, :768],
            repetition_seen=seen,
            assistant_random=step[:, 768],
            audio_random=step[:, 769:],
        )
        expected.append([out["should_continue"].item(), *out["frame_tokens"].ravel()])
        seen[0, range(16), drawn[1:]] = 1
    # The graph's constants are rounded to fp16, so a near-tie may change the rest of a frame.
    same = ours == expected
    assert same[:, 0].all() and set(ours[:, 0]) == {0, 1} and same.all(1).sum() >= 10


def test_the_language_model(fast, bundle, oracle):
    tokens = [1, 65535, 700, 700, 31000]
    expected = oracle.lm_logits(bundle("lm-step"), tokens)
    assert decibels(expected, fast.network("lm", tokens, "x.mlmodelc")) > 60


def test_the_palettised_tail(fast, bundle, oracle):
    hidden = normal(6, 1024)
    expected = oracle.lm_tail_logits(bundle("lm-tail-chunk"), hidden)
    assert decibels(expected, fast.network("lm-tail", hidden, "x.mlmodelc")) > 60


def test_a_damaged_bundle_is_refused(speechd, bundle):
    bundle("patch-encoder")
    graph, weights = (
        speechd.folder / "x.mlmodelc" / name for name in ("model.mil", "weights/weight.bin")
    )
    for path, change, cause in [
        (weights, lambda data: data[:5_000_000], "cut short"),
        (graph, lambda data: data[:200_000], "cut short"),
        (
            graph,
            lambda data: data.replace(b"weights/weight.bin", b"../other.bin"),
            "not in the bundle",
        ),
        (
            graph,
            lambda data: data.replace(b"[1536, 384,", b"[1536, 9384,"),
            "mlp.c_fc.weight is 1536 x 9384",
        ),
        (
            graph,
            lambda data: data.replace(b"lut_to_dense", b"sparse_to_dense"),
            "constexpr_sparse_to_dense",
        ),
    ]:
        original = path.read_bytes()
        path.write_bytes(change(original))
        speechd.run("--network", "patch-encoder", "--model", "x.mlmodelc", status=1)
        assert cause in speechd.said
        path.write_bytes(original)
