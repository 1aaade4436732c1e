"""Made-up sounds without speech, for the kinds that a few folders of recordings leave out."""

import numpy as np
from scipy import signal

from .augment import coloured_noise, with_rms
from .framing import RATE
from .pitch import Floats


def smooth_random(size: int, hertz: float, rng: np.random.Generator) -> Floats:
    knots = rng.standard_normal(int(size * hertz / RATE) + 2)
    places = np.arange(size) * (hertz / RATE)
    smooth: Floats = np.interp(places, np.arange(len(knots)), knots).astype(np.float32)
    return smooth


def _knock(rng: np.random.Generator) -> Floats:
    size = 2 * int(rng.integers(400, 4000))
    ringing = signal.lfilter(
        *signal.iirpeak(60 * 80 ** rng.random(), rng.uniform(1, 30), RATE),
        coloured_noise(size, rng),
    )
    knock: Floats = (ringing * np.exp(np.linspace(0, -rng.uniform(5, 40), size))).astype(np.float32)
    return knock


def _breath(rng: np.random.Generator) -> Floats:
    """Or, where it flutters, rustling paper."""
    size = 2 * int(rng.integers(1500, 12000))
    flutter = np.exp(rng.uniform(0, 1.5) * smooth_random(size, rng.uniform(5, 80), rng))
    breath: Floats = coloured_noise(size, rng) * flutter * np.hanning(size).astype(np.float32)
    return breath


def _note(
    rng: np.random.Generator, hertz: float, size: int, partials: Floats, decay: float
) -> Floats:
    time = np.arange(size, dtype=np.float32) / RATE
    phase = 2 * np.pi * hertz * (time + rng.uniform(0, 2e-4) * np.sin(35 * time))
    wave = sum(
        gain * np.sin(k * phase) for k, gain in enumerate(partials, 1) if k * hertz < 0.48 * RATE
    )
    note: Floats = wave * np.exp(-decay * time) * np.minimum(1, 100 * np.minimum(time, time[::-1]))
    return note


def _tune(rng: np.random.Generator) -> Floats:
    """Beeps, a ring tone or a few bars of one instrument."""
    beat, decay, root = (
        int(rng.uniform(0.1, 0.6) * RATE),
        rng.uniform(0, 10),
        70 * 16 ** rng.random(),
    )
    count = int(rng.integers(1, 14))
    partials = (rng.random(count) / np.arange(1, count + 1) ** rng.uniform(0, 2)).astype(np.float32)
    starts = beat * np.sort(rng.integers(0, 12, rng.integers(1, 16)))
    tune = np.zeros(starts[-1] + 3 * beat, np.float32)
    for start in starts:
        size = beat * int(rng.integers(1, 4))
        tune[start : start + size] += _note(
            rng, root * 2 ** (rng.integers(0, 15) / 12), size, partials, decay
        )
    return tune[starts[0] :]


def alarm(size: int, rng: np.random.Generator) -> Floats:
    """Beeps or a siren, from 250 to 4500 Hz, as a sine or with a buzzer's overtones."""
    time = np.arange(size) / RATE
    sweep = rng.choice([0, 0, 0, 0.4]) * rng.random() * np.sin(rng.uniform(2, 30) * time)
    hertz = (250 + 4250 * rng.random() ** 1.3) * 2**sweep
    phase, overtones = 2 * np.pi * (hertz / RATE).cumsum(), rng.choice([0, 0, 1]) * rng.random()
    orders = range(1, int(0.49 * RATE / hertz.max()) + 1, rng.integers(1, 3))
    wave = sum((overtones / k if k > 1 else 1) * np.sin(k * phase) for k in orders)
    sounding = (time * rng.uniform(0.5, 4) + rng.random()) % 1 < rng.uniform(0.4, 1.1)
    return with_rms((wave * sounding).astype(np.float32), 1)


def event(rng: np.random.Generator) -> Floats:
    return with_rms((_knock, _knock, _breath, _breath, _tune)[rng.integers(5)](rng), 1)


def ambience(size: int, rng: np.random.Generator) -> Floats:
    """Steady or slowly swelling noise, sometimes with a machine's hum."""
    noise = with_rms(coloured_noise(size, rng), 1)
    if rng.random() < 0.3:
        noise *= np.exp(rng.uniform(0, 0.6) * smooth_random(size, rng.uniform(0.3, 4), rng))
    if rng.random() < 0.15:
        noise += rng.uniform(0, 2) * _note(
            rng, rng.uniform(50, 240), size, rng.random(6, np.float32) ** 3, 0
        )
    return with_rms(noise, 1)
