"""The denoising encoder's guide: a stage that finds the talker's pitch and spectrum in noise."""

import functools

import torch
from scipy import signal
from torch import Tensor
from torch.nn import functional

from .analysis import BANDS, PERIODICITY_BANDS, Planes, hop_spectra, mel_filters, power_of
from .framing import BINS, HOP, HOPS, MARGIN, PITCH_MAX, PITCH_MIN, RATE
from .layers import COARSE_BITS, Shape, Stage

# As in the pitch tracker (dsp/vocoder/pitch.c), in samples at half of RATE.
MIN_LAG, MAX_LAG, LAG_WINDOW = 16, 140, 200
LAGS = MAX_LAG - MIN_LAG + 1
# The lowest bins, which resolve harmonics, give their power and their phase's advance.
LOW_BINS = 48
FEATURES = BANDS + 1 + 3 * LOW_BINS + LAGS
PITCH_STEPS, PITCH_REACH = 96, 2
PITCH_STEP = (PITCH_MAX - PITCH_MIN) / (PITCH_STEPS - 1)
OUTPUTS = [PITCH_STEPS, BANDS, BANDS, PERIODICITY_BANDS]
TINY = 1e-12


def new_guide() -> Stage:
    shape = Shape(192, 3, 6 * HOPS, HOPS, input_bits=COARSE_BITS)
    return Stage(FEATURES, shape, sum(OUTPUTS), output_gain=0.2)


@functools.cache
def _low_band_response(size: int) -> Tensor:
    high = signal.butter(2, 60, "highpass", fs=RATE, output="sos")
    low = signal.butter(4, 1300, fs=RATE, output="sos")
    hertz = torch.fft.rfftfreq(size, 1 / RATE).cpu().numpy()
    _, response = signal.sosfreqz([*high, *low], hertz, fs=RATE)
    return torch.tensor(response, dtype=torch.complex64)


def _low_band(audio: Tensor) -> Tensor:
    """At half of RATE, from the first hop's first sample to the last hop's last."""
    size = 1 << (audio.shape[1] + 1000).bit_length()
    filtered = torch.fft.irfft(torch.fft.rfft(audio, size) * _low_band_response(size))
    edge = (MARGIN + HOP // 2 - LAG_WINDOW) // 2 - MAX_LAG // 2
    low: Tensor = filtered[:, : audio.shape[1] : 2][:, edge:-edge].contiguous()
    return low


def correlations(audio: Tensor) -> Tensor:
    """[clips, hops, LAGS]: the pitch tracker's normalised cross-correlation."""
    low = _low_band(audio)
    window = torch.sin(torch.pi * (torch.arange(LAG_WINDOW) + 0.5) / LAG_WINDOW) ** 2
    shifted = low.unfold(1, low.shape[1] - MAX_LAG, 1)
    lags = range(MIN_LAG, MAX_LAG + 1)
    pairs = [((MAX_LAG - lag + 1) // 2, (MAX_LAG + lag + 1) // 2) for lag in lags]
    products = [
        (shifted[:, early] * shifted[:, late]).unfold(1, LAG_WINDOW, HOP // 2) @ window
        for early, late in pairs
    ]
    placed = [functional.pad(window, (shift, MAX_LAG - shift)) for shift in range(MAX_LAG + 1)]
    both = torch.stack([placed[early] + placed[late] for early, late in pairs], 1)
    energy = low.square().unfold(1, LAG_WINDOW + MAX_LAG, HOP // 2) @ both
    return 2 * torch.stack(products, -1) / (energy + 1e-14)


@torch.no_grad()
def features(audio: Tensor) -> Tensor:
    """[clips, hops, FEATURES], for audio with its margins."""
    bins = hop_spectra(audio)
    mel = power_of(bins) @ mel_filters(BANDS, BINS)
    mean = mel.mean(-1, keepdim=True) + TINY
    low = bins[..., 1 : LOW_BINS + 1]
    advance = low * functional.pad(low, (0, 0, 1, -1)).conj()
    advance = advance / (advance.abs() + 0.01 * mean)
    logs = [(torch.log(power / mean + 1e-5) + 3) / 3 for power in (mel, power_of(low))]
    parts = [(torch.log(mean) + 8) / 3, *logs, advance.real, advance.imag, 2 * correlations(audio)]
    return torch.cat(parts, -1)


def pitch_logits(outputs: Tensor) -> Tensor:
    return 2 * outputs[..., :PITCH_STEPS]


def choose_pitch(outputs: Tensor) -> tuple[Tensor, Tensor]:
    """Each hop's log2 pitch, as the mean near the likeliest step, and its probability."""
    chances, steps = pitch_logits(outputs).softmax(-1), torch.arange(PITCH_STEPS)
    near = chances * ((steps - chances.argmax(-1, keepdim=True)).abs() <= PITCH_REACH)
    return PITCH_MIN + PITCH_STEP * (near * steps).sum(-1) / near.sum(-1), near.sum(-1)


def _power_gains(controls: Tensor) -> Tensor:
    return torch.sigmoid(2 * controls + 1) ** 2


def clean(planes: Planes, outputs: Tensor) -> Planes:
    """Noise adds power, and hides periodicity."""
    _, mel, envelope, periodicity = outputs.split(OUTPUTS, -1)
    return Planes(
        planes.mel * _power_gains(mel),
        planes.envelope * _power_gains(envelope),
        planes.periodicity + (1 - planes.periodicity) * torch.sigmoid(2 * periodicity - 2),
        planes.voicing,
    )
