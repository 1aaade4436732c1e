"""builtin-1's two encoders in PyTorch. Nothing trains them, so only the tests need this."""

import torch

from train import guide, pitch
from train.analysis import BANDS, measure, patches_and_levels
from train.framing import DIGITS, HOPS, LEVELS, PITCH_CENTRE
from train.networks import prosody
from train.pulse1 import CORRECTIONS, fill_pauses

from .vocoder import as_clip

SEARCH_PATHS = 8


def quantize_pitch(codec, heard, weights):
    """Each frame's contour and correction, searched jointly over the nearest contours."""
    rest, weights = (heard - PITCH_CENTRE)[:, None] - codec.contours, weights[:, None]
    paths = (weights * rest**2).sum(-1).topk(SEARCH_PATHS, largest=False).indices
    rest = rest.take_along_dim(paths[..., None], 1)[:, :, None] - codec.corrections
    best = (weights[:, None] * rest**2).sum(-1).flatten(1).argmin(-1)
    return paths[torch.arange(len(best)), best // CORRECTIONS], best % CORRECTIONS


def tracked_pitch(codec, audio):
    return quantize_pitch(codec, *map(torch.from_numpy, pitch.track(audio)))


def describe(codec, audio, indices, clean=lambda planes: planes):
    track = codec.pitch(*indices)[None]
    patches, level = patches_and_levels(clean(measure(as_clip(audio), track)))
    return patches, prosody(track, level), level


def to_codes(codec, indices, described, frame=None):
    patches, context, level = described
    values = fill_pauses(codec.encoder(patches, context, frame=frame)[0], context)[0]
    digits = (values.floor().long() + 2).unflatten(-1, (-1, DIGITS))
    later = (digits << 2 * torch.arange(DIGITS)).sum(-1)
    return torch.column_stack([indices[0], indices[1] * LEVELS + level[0].long(), later]).numpy()


def encode(codec, audio):
    indices = tracked_pitch(codec, audio)
    return to_codes(codec, indices, describe(codec, audio, indices))


def denoise(codec, denoiser, audio):
    """A hop counts in the choice of a contour by the guide's certainty and the talker's power."""
    outputs = denoiser["guide"](guide.features(as_clip(audio)))
    heard, certainty = (x.view(-1, HOPS) for x in guide.choose_pitch(outputs))
    mel = guide.clean(measure(as_clip(audio), heard[None]), outputs).mel
    weights = certainty**2 * (mel[..., : BANDS // 2].mean(-1).view_as(heard) + guide.TINY) ** 0.25
    indices = quantize_pitch(codec, heard, weights / weights.amax(-1, keepdim=True) + 0.01)
    described = describe(codec, audio, indices, lambda planes: guide.clean(planes, outputs))
    return to_codes(codec, indices, described, denoiser["frame"])


def detector_features(codec, audio):
    patches, context, _ = describe(codec, audio, tracked_pitch(codec, audio))
    return torch.cat([codec.encoder.embed(patches), context], -1)
