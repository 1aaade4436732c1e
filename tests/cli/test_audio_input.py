"""Audio as people's tools save it."""

import io
import struct
import subprocess

import numpy as np
import pytest
import soundfile
from scipy import signal

from ..support import ffmpeg, likeness, ogg_pages, saved, spoiled, with_checksum, with_sizes

LIST = b"LIST" + struct.pack("<I", 18) + b"INFOISFT" + struct.pack("<I", 6) + b"tool\0\0"
ID3 = b"ID3\3\0\0\0\0\2\0" + bytes(256)

SAME_SAMPLES = {
    "sizes 0": lambda wav: with_sizes(wav, 0, 0),
    "data size 0": lambda wav: with_sizes(wav, 36, 0),
    "sizes of ffmpeg": lambda wav: with_sizes(wav, 0xFFFFFFFF, 0xFFFFFFFF),
    "sizes of sox": lambda wav: with_sizes(wav, 0x7FFFF024, 0x7FFFF000),
    "sizes of arecord": lambda wav: with_sizes(wav, 0x80000024, 0x80000000),
    "sizes and tail of gstreamer": lambda wav: with_sizes(wav, 0x7FFF0024, 0x7FFF0000) + LIST,
    "chunk after": lambda wav: with_sizes(wav, len(wav) + len(LIST) - 8, len(wav) - 44) + LIST,
    "chunk past the riff size": lambda wav: wav + LIST,
    "odd chunk before": lambda wav: wav[:36] + b"note\3\0\0\0abc\0" + wav[36:],
    "unpadded odd chunk before": lambda wav: wav[:36] + b"note\3\0\0\0abc" + wav[36:],
    "tags around": lambda wav: ID3 + wav + b"TAG" + bytes(125),
    "tag after": lambda wav: wav + ID3,
    "zeros after": lambda wav: wav + bytes(300),
}


@pytest.mark.parametrize("change", SAME_SAMPLES)
def test_wav_headers_and_trimmings_change_nothing(speechd, short, change):
    expected = speechd.pipe(saved(short), "spch")
    assert speechd.pipe(SAME_SAMPLES[change](saved(short)), "spch") == expected
    assert speechd.said == ""


@pytest.mark.parametrize("stated", [2, 1001, 20000])
def test_audio_beyond_the_stated_size_is_read(speechd, short, stated):
    expected = speechd.pipe(saved(short), "spch")
    assert speechd.pipe(with_sizes(saved(short), 36 + stated, stated), "spch") == expected
    assert "beyond" in speechd.said


LOSSLESS = """WAV:PCM_24 WAV:PCM_32 WAV:FLOAT WAV:DOUBLE WAVEX:PCM_24 WAVEX:FLOAT RF64:PCM_16
FLAC:PCM_16 FLAC:PCM_24 AIFF:PCM_16 AU:PCM_16 CAF:PCM_16 W64:PCM_16"""
LOSSY = "PCM_U8 ULAW ALAW IMA_ADPCM MS_ADPCM GSM610"


@pytest.mark.parametrize("kind", LOSSLESS.split() + [f"WAV:{subtype}" for subtype in LOSSY.split()])
def test_every_encoding_is_read_as_libsndfile_reads_its_file(fast, short, kind):
    form, subtype = kind.split(":")
    data = saved(short, 16000, subtype, form)
    with soundfile.SoundFile(io.BytesIO(data)) as file:
        decoded = file.read(file.frames)
    heard, _ = fast.audio(data)
    assert fast.said == ""
    assert len(short) <= len(heard) <= len(decoded)
    assert likeness(heard, fast.audio(saved(decoded[: len(heard)], subtype="FLOAT"))[0]) > 0.995


@pytest.mark.parametrize("to_file", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        "-f wav",
        "-f wav -rf64 always",
        "-f wav -c:a pcm_s24le -ar 96000 -ac 2",
        "-f wav -c:a pcm_mulaw",
        "-f wav -c:a adpcm_ms",
        "-f wav -c:a adpcm_ima_wav -ac 2",
        "-f flac",
        "-f ogg -c:a flac",
        "-f ogg -c:a libvorbis -ar 44100",
        "-f opus",
        "-f mp3 -q:a 4 -ar 44100",
        "-f au",
    ],
)
def test_what_ffmpeg_writes(speechd, short, options, to_file):
    heard, rate = speechd.audio(ffmpeg(short, options, speechd.folder if to_file else None))
    assert "warning" not in speechd.said
    if "mp3" in options and not to_file:
        # Only a header that is completed afterwards can state the encoder's delay.
        heard = heard[1105:]
    padded = "adpcm" in options or ("mp3" in options and not to_file)
    assert -1 <= len(heard) * 16000 / rate - len(short) <= (2048 if padded else 1)
    assert likeness(short, heard, rate) > 0.85


@pytest.mark.parametrize(
    ("rate", "channels"), [(8000, 1), (11025, 2), (22050, 3), (44100, 2), (48000, 6), (192000, 8)]
)
def test_rate_channels_and_length_are_kept(speechd, short, rate, channels):
    audio = np.tile(signal.resample_poly(short, rate, 16000)[:, None], channels)
    stream = speechd.pipe(saved(audio, rate), "spch")
    assert speechd.said.count("mixed") == (channels > 2)
    heard, heard_rate = speechd.audio(stream)
    assert (heard.reshape(len(heard), -1).shape, heard_rate) == (audio.shape, rate)
    assert likeness(short, heard, rate) > 0.8


@pytest.mark.parametrize("length", [0, 1, 160, 1279, 1280, 1281, 64000, 64001])
@pytest.mark.parametrize("rate", [16000, 44100])
def test_any_length_is_kept(fast, speech, length, rate):
    wav = saved(speech[:length], rate)
    assert len(fast.audio(wav)[0]) == len(fast.audio(fast.pipe(wav, "spch"))[0]) == length


def test_a_file_of_no_bytes_is_empty_audio(speechd):
    assert len(speechd.audio(b"")[0]) == 0
    assert "empty" in speechd.said


@pytest.mark.parametrize(("offset", "rate"), [(0.0, 16000), (0.25, 16000), (-0.5, 44100)])
def test_silence_gives_silence_from_the_first_sample(speechd, offset, rate):
    assert not speechd.audio(saved(np.full(rate, offset), rate))[0].any()


def test_dither_is_silence_except_just_after_a_sound(fast, short):
    dither = np.random.default_rng(0).triangular(-1, 0, 1, 3 * 16000).round() / 32768
    heard, _ = fast.audio(saved(np.concatenate([dither, short, dither]), subtype="FLOAT"))
    before, after = heard[:46000], heard[-len(dither) :]
    assert not before.any() and not after[-8000:].any()
    assert after[8000:24000].std() == pytest.approx(dither.std(), rel=0.5)


@pytest.mark.parametrize(("gain", "offset"), [(0.01, 0), (0.003, 0), (0.0005, 0), (1, 0.3), (3, 0)])
def test_level_and_offset_hardly_matter(fast, speech, gain, offset):
    usual, _ = fast.audio(saved(speech))
    heard, _ = fast.audio(saved(gain * speech + offset, subtype="FLOAT"))
    assert likeness(speech, heard) > likeness(speech, usual) - 0.01
    assert heard.std() / gain == pytest.approx(usual.std(), rel=0.1)


def test_huge_floats_give_finite_audio(speechd, short):
    assert np.isfinite(speechd.audio(saved(short * 3e38, 44100, "FLOAT"))[0]).all()


def test_raw_samples(speechd, short):
    raw = np.repeat(short * 32768, 2).astype("<i2").tobytes()
    assert np.array_equal(speechd.codes(raw, "--raw", "s16le:16000:2"), speechd.codes(saved(short)))


@pytest.mark.parametrize(
    "options",
    ["-f wav", "-f flac", "-f ogg -c:a flac", "-f opus", "-f ogg -c:a libvorbis", "-f mp3"],
)
@pytest.mark.parametrize("to_file", [False, True])
def test_joined_files_are_all_read(fast, short, options, to_file):
    one = ffmpeg(short, options, fast.folder if to_file else None)
    alone, heard = fast.audio(one)[0], fast.audio(one + one)[0]
    assert len(heard) == pytest.approx(2 * len(alone), abs=2304 if "mp3" in options else 0)
    assert "warning" not in fast.said


def test_joined_files_may_differ_in_rate(speechd, short):
    heard, rate = speechd.audio(saved(short) + saved(signal.resample_poly(short, 3, 1), 48000))
    assert (len(heard), rate) == (2 * len(short), 16000)
    assert likeness(short, heard[len(short) :]) > 0.85


COMPRESSED = [
    "-f flac",
    "-f ogg -c:a flac -page_duration 500000",
    "-f opus",
    "-f ogg -c:a libvorbis",
    "-f mp3",
]


@pytest.mark.parametrize("options", ["-f wav", "-f wav -c:a adpcm_ms", "-f aiff", *COMPRESSED])
def test_a_truncated_file_gives_its_start(fast, speech, options):
    data = ffmpeg(speech, options, fast.folder)
    heard, _ = fast.audio(data[: len(data) * 6 // 10 + 1])
    assert "truncated" in fast.said
    assert 0.45 < len(heard) / len(speech) < 0.65
    assert likeness(speech[: len(heard)], heard) > 0.85


@pytest.mark.parametrize("options", COMPRESSED)
def test_audio_after_damage_keeps_its_place(fast, speech, options):
    data = ffmpeg(speech, options, fast.folder)
    heard, _ = fast.audio(spoiled(data, len(data) // 3, 1000))
    assert "damaged" in fast.said
    assert len(heard) == len(speech)
    assert likeness(speech[-40000:], heard[-40000:]) > 0.85


@pytest.mark.parametrize("options", ["-f wav -c:a adpcm_ms", *COMPRESSED])
def test_a_file_cut_in_its_header_gets_a_message(speechd, short, options):
    data = ffmpeg(short, options, speechd.folder)
    for size in range(3, 200, 19):
        done = subprocess.run(
            speechd.command("--info", "-"), input=data[:size], capture_output=True, timeout=60
        )
        assert done.returncode in (0, 1) and done.stderr


@pytest.mark.parametrize("magic", [b"AIFF", b"WAVE", b"AVI "])
def test_an_ogg_header_that_spells_another_format_is_still_ogg(speechd, short, magic):
    first, *rest = ogg_pages(ffmpeg(short, "-f ogg -c:a libvorbis"))
    odd = with_checksum(first[:8] + magic + first[12:])
    assert speechd.pipe(b"".join([odd, *rest]), "raw") == speechd.pipe(
        b"".join([first, *rest]), "raw"
    )


def test_a_broadcast_joined_midway_starts_at_once(fast, speech):
    pages = ogg_pages(ffmpeg(speech, "-f opus"))
    heard, _ = fast.audio(b"".join(pages[:2] + pages[5:]))
    assert len(heard) == pytest.approx(len(speech) - 48000, abs=400)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"just some text\n" * 20, "unknown format"),
        (np.random.default_rng(0).bytes(200000), "unknown format"),
        (b"\xff" * 5000, "unknown format"),
        (b"\0\0\0\x20ftypM4A " + bytes(99), "M4A"),
        (saved(np.zeros(9))[:30], "truncated"),
        (saved(np.array([0.1] * 8000 + [np.nan]), subtype="FLOAT"), "0.500 s is NaN"),
        (saved(np.array([np.inf]), subtype="FLOAT"), "infinite"),
        (saved(np.zeros((9, 9))), "9 channels"),
        (saved(np.zeros(9), 1000), "1000 Hz"),
        (saved(np.zeros(9)).replace(b"\x10\0\0\0\1\0", b"\x10\0\0\0\x61\x71"), "0x7161"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_audio_is_refused_with_its_cause(speechd, data, cause):
    speechd.refuses(data, cause)
