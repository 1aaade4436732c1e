"""A second reader of .spch streams, which follows docs/formats.md and docs/decoding.md alone."""

import itertools
import math

import numpy as np
from safetensors import safe_open

from .support import ogg_pages

ONE, HEAD = 4096, 32
DIGITS = [4] * 5
STEREO_BLOCK, CENTRE, SPLIT = 36, 63, 127


def sat(x):
    return np.clip(x, -(2**22), 2**22)


def shr(x, bits):
    return sat((x + 2 ** (bits - 1)) >> bits)


def weigh(x):
    twos = np.minimum(x.max() - x, 49152) * 23637 >> 14
    y = 2586
    for term in 15144, 45326, 65536:
        y = term - (y * (twos % 4096) >> 12)
    return y >> twos // 4096


def frequencies_of(logits):
    weights = weigh(logits)
    return 1 + (weights * ((65536 - len(logits)) * 2**32 // weights.sum()) >> 32)


class Weights(dict):
    def __init__(self, path):
        with safe_open(path, "numpy") as file:
            self.options = file.metadata()
            for name in file.keys():  # noqa: SIM118
                x = file.get_tensor(name)
                if x.dtype != np.int8:
                    x = x.astype(float) * (2**30 if name.endswith("_scale") else ONE)
                    x = np.trunc(x + np.copysign(0.5, x))
                self[name] = x.astype(np.int64)

        self.second = self.options["family"] == "speechd-pulse-2"

    def map(self, name, x):
        shift = next(d for d in itertools.count() if np.abs(x).max() >> d < 32767)
        sums = self[f"{name}.weight"] @ ((x + (2**shift >> 1)) >> shift)
        return sat(shr(sums * self[f"{name}.weight_scale"], 30 - shift) + self[f"{name}.bias"])

    def norm(self, name, x):
        y = x - math.trunc(x.sum() / len(x))
        inverse = 2**36 // math.isqrt((int(y @ y) // len(y) + 168) * 256)
        return sat(shr(shr(y * inverse, 20) * self[f"{name}.weight"], 12) + self[f"{name}.bias"])


class Stage:
    def __init__(self, weights, name):
        self.weights, self.name = weights, name
        self.window = int(weights.options[f"{name}.window"])
        self.caches = [[] for _ in range(int(weights.options[f"{name}.layers"]))]

    def _attend(self, mixed, cache):
        cosine, sine = self.weights["heads.rotations"][len(cache)].reshape(-1, 2).T
        a, b = mixed[:2, :, 0::2], mixed[:2, :, 1::2]
        a[:], b[:] = shr(a * cosine - b * sine, 12), shr(a * sine + b * cosine, 12)
        cache.append(mixed)
        for head, query in enumerate(mixed[0]):
            _, keys, values = np.stack(cache[-self.window :], 2)[:, head]
            weights = weigh(shr(sat(keys @ query >> 12) * 724, 12))
            yield shr(shr(weights * (2**36 // weights.sum()), 20) @ values, 16)

    def step(self, token):
        w = self.weights
        x = w.map(f"{self.name}.input", token)
        for index, cache in enumerate(self.caches):
            at = f"{self.name}.layers.{index}"
            mixed = w.map(f"{at}.qkv", w.norm(f"{at}.attention_norm", x)).reshape(3, -1, HEAD)
            x = sat(x + w.map(f"{at}.attention_out", np.hstack([*self._attend(mixed, cache)])))
            wide = w.map(f"{at}.feed_in", w.norm(f"{at}.feed_norm", x))
            x = sat(x + w.map(f"{at}.feed_out", np.maximum(wide, 0)))
        return w.map(f"{self.name}.output", x)


class RangeDecoder:
    def __init__(self, payload):
        self.range, self.offset = 2**32 - 1, int.from_bytes(payload[:4], "big")
        self.rest = iter(payload[4:])

    def symbol(self, logits):
        frequencies = frequencies_of(logits)
        unit, below = self.range // frequencies.sum(), frequencies.cumsum() - frequencies
        symbol = np.flatnonzero(below <= self.offset // unit)[-1]
        self.offset -= unit * below[symbol]
        self.range = unit * frequencies[symbol]
        while self.range < 2**24:
            self.range, self.offset = self.range << 8, (self.offset << 8) + next(self.rest, 0)
        return symbol


def describe(weights, codes):
    """The token that follows a frame."""
    first = 1 if weights.second else 2
    digits = np.array([code // 4**place % 4 for code in codes[first:] for place in range(5)])
    values = np.pad(digits * ONE - 3 * ONE // 2, (0, 5 * (16 - len(codes))))
    level = (codes[first - 1] % 16 - 10) * ONE // 2
    absent = (np.arange(first, 16) >= len(codes)) * ONE
    if weights.second:
        pitch = math.trunc((33 * (codes[0] // 16) - 1008) * ONE / 630)
        return np.hstack([values, absent, 2 * pitch, level, ONE])
    pitch = weights["contours"][codes[0]] + weights["corrections"][codes[1] // 16]
    return np.hstack([values, 2 * pitch.clip(-6553, 6963), level, absent, 0, ONE])


def read_frame(weights, decoder, outputs, codebooks):
    """Yields the codes as they are coded, which for builtin-2's first is as steps."""
    local, context, hints = Stage(weights, "heads.local"), outputs[:32], outputs[32:]
    layout = [[16, 64], *[DIGITS] * 15] if weights.second else [[1024], [16, 64], *[DIGITS] * 14]
    for number, fields in enumerate(layout[:codebooks]):
        name, code, logits = f"heads.codes.{number}", 0, np.zeros(sum(fields), int)
        if number > 0 or not weights.second:
            place = (np.arange(weights.second, 16) == number) * ONE
            logits = weights.map(f"{name}.logits", local.step(np.hstack([context, place])))
        if len(fields) > 1:
            logits, hints = sat(logits + hints[: len(logits)]), hints[len(logits) :]
        for index, size in enumerate(fields):
            first = sum(fields[:index])
            choice = decoder.symbol(logits[first : first + size])
            code += choice * math.prod(fields[:index])
            context = sat(context + weights[f"{name}.embedding"][first + choice])
            if len(fields) > 1:
                logits = sat(logits + weights[f"{name}.pairs"][first + choice])
        yield code


class Packet:
    def __init__(self, data):
        self.rest = iter(data)

    def byte(self):
        return next(self.rest)

    def number(self):
        byte = self.byte()
        return byte if byte < 128 else byte - 128 + 128 * self.number()

    def runs(self, frames):
        values = []
        while (byte := self.byte()) >= 128:
            values += [byte - 128] * (self.byte() - len(values))
        return values + [byte] * (frames - len(values))


def read_payload(weights, payload, frames, codebooks, packed):
    if packed:
        bits = np.unpackbits(np.frombuffer(payload, np.uint8))
        bits = bits.reshape(frames, 8 * math.ceil(10 * codebooks / 8))[:, : 10 * codebooks]
        yield from bits.reshape(frames, codebooks, 10) @ 2 ** np.arange(9, -1, -1)
        return
    decoder = RangeDecoder(payload)
    for index in range(frames):
        if index % 64 == 0:
            stage, last = Stage(weights, "heads.frames"), 0
            token = np.zeros(weights["heads.frames.input.weight"].shape[1], int)
        codes = list(read_frame(weights, decoder, stage.step(token), codebooks))
        if weights.second:
            note, level = (codes[0] // 16 + last // 16) % 64, (codes[0] + last) % 16
            last = codes[0] = 16 * note + level
        token = describe(weights, codes)
        yield codes


def read_block(weights, packet, frames_so_far, codebooks):
    """Yields each frame's codes, layout, and right channel's codes."""
    kind, frames, first = packet.byte(), packet.byte(), packet.number()
    layouts, right_size, zeros = [CENTRE] * frames, 0, [0] * codebooks
    if kind == STEREO_BLOCK:
        kind, layouts, right_size = packet.byte(), packet.runs(frames), packet.number()
    yield from [(zeros, CENTRE, zeros)] * (first + frames * (kind & 32 > 0) - frames_so_far)
    if kind & 32:
        return
    if kind & 64:
        packet.runs(frames)
    payload, split = bytes(packet.rest), layouts.count(SPLIT)
    packed = right_size == split * math.ceil(10 * codebooks / 8)
    right = read_payload(weights, payload[:right_size], split, codebooks, packed)
    left = read_payload(weights, payload[right_size:], frames, codebooks, kind & 128)
    for codes, layout in zip(left, layouts, strict=True):
        yield codes, layout, next(right) if layout == SPLIT else zeros


def read_stream(weights, stream):
    """Codes [frames, codebooks], layouts [frames], and the right channel's codes or zeros."""
    header, *packets = (page[27 + page[26] :] for page in ogg_pages(stream) if not page[5] & 1)
    assert header[:5] in (b"SPCH\1", b"SPCH\2")
    frames = []
    for packet in packets:
        if packet[0] & 160 != 160:
            frames += read_block(weights, Packet(packet), len(frames), header[5])
    codes, layouts, right = ([frame[part] for frame in frames] for part in range(3))
    return np.reshape(codes, (-1, header[5])), np.array(layouts), np.reshape(right, (-1, header[5]))


def read_codes(weights, stream):
    return read_stream(weights, stream)[0]
