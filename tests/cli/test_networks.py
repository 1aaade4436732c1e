"""--network on the built-in model."""

import io

import numpy as np

from ..support import FRAME, as_version_1, npy, ogg_pages, saved


def test_the_encoder_gives_what_is_rounded_to_codes(speechd, short):
    frames = short[: 12 * FRAME].reshape(-1, FRAME)
    embeddings = np.load(io.BytesIO(speechd.run("--network", "patch-encoder", given=npy(frames))))
    codes = speechd.codes(saved(frames.ravel()), "--precision", "f32")
    assert embeddings.shape == (12, 70)
    # No earlier value's error is fed back into the first.
    assert np.array_equal(
        np.digitize(1.99 * np.tanh(0.7 * embeddings[:, 0]), [-1, 0, 1]), codes[:, 2] & 3
    )


def test_the_heads_give_the_bits_that_a_stream_spends(speechd, speech):
    stream = as_version_1(speechd.pipe(saved(speech), "spch", "--model", "builtin-1"))
    bits = speechd.network("heads", speechd.codes(stream), "builtin")
    assert bits.shape == (89, 16) and bits.min() >= 0
    for page, block in zip(ogg_pages(stream)[1:], np.split(bits, [50]), strict=True):
        payload = len(page) - 27 - page[26] - 3
        assert 0 <= payload - block.sum() / 8 < 6


def test_the_decoder_gives_gains_for_each_hop_and_refuses_a_bad_code(speechd, short):
    codes = speechd.codes(saved(short))
    gains = speechd.network("decoder", codes, "builtin")
    assert gains.shape == (8 * len(codes), 104) and gains.std() > 0.1
    codes[3, 5] = 1024
    speechd.run("--network", "decoder", "--model", "builtin", given=npy(codes), status=1)
    assert "1023" in speechd.said
