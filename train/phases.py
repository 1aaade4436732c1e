"""The phases of training: the codec, its heads, and the decoder on concealed frames."""

from pathlib import Path

import torch
from torch import Tensor

from .codec import Codec, Frames, keep_codebooks, previous
from .corpus import Batch, Corpus
from .fitting import fit
from .framing import CODEBOOKS, LEVELS, MARGIN, MIN_CODEBOOKS
from .heads import MAX_POSITIONS, Heads
from .loss import audio_loss
from .synthesis import flat_noise

CLIPS, CLIP_FRAMES = 32, 12
RATE_WEIGHT = 0.1
HEADS_CLIPS, HEADS_FRAMES = 32, 24


def draw_codebooks(clips: int) -> Tensor:
    fewer = MIN_CODEBOOKS + (torch.rand(clips) ** 1.5 * (CODEBOOKS - MIN_CODEBOOKS)).long()
    return torch.where(torch.rand(clips) < 0.55, CODEBOOKS, fewer)


def rate_proxy(values: Tensor) -> Tensor:
    """Values that matter little lean towards one digit, and then cost fewer bits."""
    return torch.log(0.15 + (values + 0.5).square().mean(-1)).mean()


def _decoding_loss(codec: Codec, frames: Frames, batch: Batch) -> Tensor:
    decoded = codec.decode(frames, int(torch.randint(len(codec.noise), ())))
    return audio_loss(decoded, batch.audio[:, MARGIN:-MARGIN])


def train_codec(codec: Codec, corpus: Corpus, minutes: float, work: Path) -> None:
    codec.contours, codec.corrections, codec.noise = (
        corpus.contours,
        corpus.corrections,
        flat_noise(),
    )

    def loss_at(done: float) -> Tensor:
        batch = corpus.draw(CLIPS, CLIP_FRAMES)
        # Noise in place of rounding gives true gradients while the code is still taking shape.
        noisy = torch.rand(CLIPS, 1) < (0.5 if done < 0.6 else 0)
        track, level, values = codec.encode(batch, noisy)
        frames = keep_codebooks(track, level, values, draw_codebooks(CLIPS))
        return _decoding_loss(codec, frames, batch) + RATE_WEIGHT * rate_proxy(values)

    fit(codec, loss_at, minutes, 1.1e-3, work / "codec.pt")


def draw_losses(clips: int, frames: int, chance: float) -> Tensor:
    """Lost frames, a quarter of which take the next one along. A clip's first two arrive."""
    lost = torch.rand(clips, frames) < chance
    lost[:, :2] = False
    return lost | (previous(lost) & (torch.rand(clips, frames) < 0.25))


@torch.no_grad()
def _encode_clips(codec: Codec, corpus: Corpus, frames: int, cache: Path) -> Tensor:
    if not cache.exists():
        batches = range(max(1, frames // (4 * MAX_POSITIONS)))
        torch.save(
            torch.cat([codec.codes(corpus.draw(4, MAX_POSITIONS)).short() for _ in batches]),
            cache.with_suffix(".tmp"),
        )
        cache.with_suffix(".tmp").replace(cache)
    codes: Tensor = torch.load(cache)
    return codes


def _draw_codes(pool: Tensor) -> Tensor:
    start = int(torch.randint(MAX_POSITIONS - HEADS_FRAMES + 1, ()))
    codes = pool[torch.randint(len(pool), (HEADS_CLIPS,)), start : start + HEADS_FRAMES].long()
    # A louder or quieter recording changes nothing but the level.
    level = codes[..., 1] % LEVELS
    shift = 2 - (torch.rand(HEADS_CLIPS, 1) ** 2 * 9).long()
    codes[..., 1] += (level + shift).clamp(1, LEVELS - 1) * (level > 0) - level
    return codes


def _forecast_error(forecast: Frames, truth: Frames) -> Tensor:
    # A level that comes out too high is heard more than one too low.
    excess = forecast.level - truth.level
    level = torch.maximum(1.2 * excess, -0.8 * excess)
    pitch = (forecast.pitch - truth.pitch).abs().mean(-1)
    values = (forecast.values - truth.values).square().sum(-1)
    return (0.3 * values + 3 * level + 20 * pitch)[:, 1:].mean()


def train_heads(heads: Heads, codec: Codec, corpus: Corpus, minutes: float, work: Path) -> None:
    pool = _encode_clips(
        codec, corpus, min(corpus.frames, int(minutes * 50_000)), work / "codes.pt"
    )

    def loss_at(_: float) -> Tensor:
        codes, codebooks = _draw_codes(pool), draw_codebooks(HEADS_CLIPS)
        frames = heard = codec.meaning(codes, codebooks)
        if torch.rand(()) < 0.2:
            heard = heads.conceal(frames, draw_losses(HEADS_CLIPS, HEADS_FRAMES, 0.12))
        context, forecast = heads.read(heard)
        bits = heads.bits(context.flatten(0, 1), codes.flatten(0, 1)).unflatten(
            0, (HEADS_CLIPS, -1)
        )
        sent = torch.arange(CODEBOOKS) < codebooks[:, None, None]
        cost: Tensor = (bits * sent).sum(-1).mean()
        return (cost + _forecast_error(forecast, frames)) / CODEBOOKS

    fit(heads, loss_at, minutes, 3e-3, work / "heads.pt")


def tune_decoder(codec: Codec, heads: Heads, corpus: Corpus, minutes: float, work: Path) -> None:
    """Only the decoder changes, so the codes and the heads stay valid."""

    def loss_at(_: float) -> Tensor:
        batch = corpus.draw(CLIPS, CLIP_FRAMES)
        frames = codec.meaning(codec.codes(batch), draw_codebooks(CLIPS))
        return _decoding_loss(
            codec, heads.conceal(frames, draw_losses(CLIPS, CLIP_FRAMES, 0.03)), batch
        )

    fit(codec.decoder, loss_at, minutes, 2e-4, work / "decoder.pt")
