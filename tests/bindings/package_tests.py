"""The installed Python package, against the program. test_python.py runs this."""

import copy
import io
import multiprocessing
import os
import pickle
import resource
import shutil
import subprocess
import threading
import wave
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
import speechcodec

ROOT = Path(os.environ["SPEECHD_ROOT"])
CONFORMANCE = ROOT / "tests/conformance"


def program(given, form, *options):
    command = [ROOT / "build/strict/speechd", "-c", os.devnull, "--file", "--format", form]
    return subprocess.check_output([*command, *options], input=given)


def heard_by_program(given):
    return np.frombuffer(program(given, "raw", "--sample-format", "f32"), np.float32)


def wav(audio, rate):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((audio[0].size, 2, rate, 0, "NONE", ""))
        writer.writeframes(audio.tobytes())
    return file.getvalue()


def stream_of(audio, rate, codebooks=16):
    file = io.BytesIO()
    speechcodec.write(file, audio, rate, codebooks)
    return file.getvalue()


SPEECH = np.frombuffer(
    program((ROOT / "examples/speech.flac").read_bytes(), "raw", "--model", "builtin-1"), np.int16
)
SHORT = SPEECH[4000:30001]
CODES = speechcodec.encode(SHORT, 16000)


def test_it_is_typed_and_needs_only_numpy():
    folder = Path(speechcodec.__file__).parent
    assert not folder.is_relative_to(ROOT) and (folder / "py.typed").exists()
    assert [need[:5] for need in metadata.requires("speechcodec")] == ["numpy"]
    assert "CC-BY-SA-4.0" in metadata.metadata("speechcodec")["License-Expression"]
    assert "CARD.md" in {file.name for file in metadata.files("speechcodec")}
    assert speechcodec.__version__ == metadata.version("speechcodec")


# Speech that is played at another speed may be taken for music.
@pytest.mark.filterwarnings("ignore::speechcodec.StreamWarning")
@pytest.mark.parametrize(("rate", "channels"), [(16000, 1), (8000, 1), (44100, 2)])
def test_codes_streams_and_audio_are_the_programs(rate, channels, tmp_path):
    audio = SHORT if channels == 1 else np.stack([SHORT, -SHORT // 2], 1)
    codes = speechcodec.encode(audio, rate, 9)
    assert codes.dtype == np.int16
    assert np.array_equal(codes, np.load(io.BytesIO(program(wav(audio, rate), "npy")))[:, :9])
    for same in audio / 32768, audio.astype(">i4") << 16, np.asfortranarray(audio):
        assert np.array_equal(speechcodec.encode(same, rate, 9), codes)
    speechcodec.write(tmp_path / "a.spch", audio, rate, 9)
    stream = (tmp_path / "a.spch").read_bytes()
    assert stream == program(wav(audio, rate), "spch", "--codebooks", "9")
    heard, heard_rate = speechcodec.read(str(tmp_path / "a.spch"), mono=False)
    assert heard_rate == rate and np.array_equal(heard.ravel(), heard_by_program(stream))


def test_decoding_is_the_programs_and_codes_are_stored_whole():
    file = io.BytesIO()
    speechcodec.write_codes(file, CODES)
    assert np.array_equal(speechcodec.decode(CODES), heard_by_program(file.getvalue()))
    assert np.array_equal(speechcodec.read_codes(io.BytesIO(file.getvalue()), 5), CODES[:, :5])
    assert speechcodec.decode(CODES, 48000).shape == (len(CODES) * 3840,)


@pytest.mark.filterwarnings("ignore::speechcodec.StreamWarning")
@pytest.mark.parametrize("path", sorted(CONFORMANCE.glob("*.spch")), ids=lambda path: path.stem)
def test_the_conformance_streams(path):
    model = "builtin-2" if b"builtin-2" in path.read_bytes() else "builtin-1"
    if path.stem != "stereo":
        codes = speechcodec.read_codes(path, model=model)
        assert np.array_equal(codes, np.load(path.with_suffix(".npy")))
    heard = speechcodec.read(path, mono=False)[0]
    assert np.array_equal(heard.ravel(), heard_by_program(path.read_bytes()))


def test_music_is_kept_as_the_program_keeps_it_or_else_warned_of(monkeypatch):
    chord = sum(np.sin(np.arange(32000) * hertz * np.pi / 8000) for hertz in (440, 554, 659))
    show = np.concatenate([SHORT, (3000 * chord).astype(np.int16)])
    stream = stream_of(show, 16000)
    assert stream == program(wav(show, 16000), "spch")
    error = speechcodec.read(io.BytesIO(stream))[0] * 32768 - show
    assert error[-24000:].std() < 0.2 * show[-24000:].std()
    with pytest.warns(speechcodec.StreamWarning, match=r"2\.\d s of music"):
        speechcodec.encode(show, 16000)
    with pytest.warns(speechcodec.StreamWarning, match="of music"):
        speechcodec.write(io.BytesIO(), show, 16000, keep_music=False)
    with pytest.warns(speechcodec.StreamWarning, match="Opus is left out"):
        speechcodec.read_codes(io.BytesIO(stream), model="builtin-2")
    monkeypatch.setattr(speechcodec._opus, "is_installed", lambda: False)
    with pytest.raises(OSError, match="needs libopus"):
        stream_of(show, 16000)
    with pytest.warns(speechcodec.StreamWarning, match="Opus"):
        speechcodec.read(io.BytesIO(stream))


def test_two_talkers_keep_their_channels():
    both = np.stack([SPEECH[:48000], SPEECH[60000:108000]], 1)
    stream = stream_of(both, 16000)
    assert stream == program(wav(both, 16000), "spch")
    sides = speechcodec.read(io.BytesIO(stream), mono=False)[0]
    assert np.allclose(sides.mean(1), speechcodec.read(io.BytesIO(stream))[0], atol=1e-6)
    with pytest.warns(speechcodec.StreamWarning):
        assert speechcodec.read_codes(io.BytesIO(stream), model="builtin-2").shape == (38, 16)


@pytest.mark.parametrize(("name", "folder"), [("builtin-1", "builtin"), ("builtin-2", "builtin-2")])
def test_a_folder_is_a_model(name, folder, tmp_path):
    own = Path(shutil.copytree(ROOT / "models" / folder, tmp_path / "own"))
    codes = speechcodec.encode(SHORT, 16000, denoise=True, model=own)
    assert np.array_equal(codes, speechcodec.encode(SHORT, 16000, denoise=True, model=name))
    speechcodec.write_codes(tmp_path / "a.spch", codes, model=str(own))
    assert np.array_equal(speechcodec.read_codes(tmp_path / "a.spch", model=name), codes)
    os.truncate(own / "natural.safetensors", 500_000)
    with pytest.raises(ValueError, match=r"natural\.safetensors: tensor .* cut short"):
        speechcodec.decode(codes, model=own)
    with pytest.raises(ValueError, match="nor a folder with"):
        speechcodec.encode(SHORT, 16000, model=tmp_path)


def test_a_batch_gives_what_its_clips_give():
    batch = np.stack([SHORT, SPEECH[60000 : 60000 + len(SHORT)]])[:, None]
    codes = speechcodec.encode(batch, 16000)
    assert np.array_equal(codes, [CODES, speechcodec.encode(batch[1], 16000)])
    assert np.array_equal(speechcodec.decode(codes)[1], speechcodec.decode(codes[1]))
    assert np.array_equal(speechcodec.embed(batch, 16000)[0], speechcodec.embed(SHORT, 16000))
    assert speechcodec.speech_probability(batch, 16000).shape == codes.shape[:2]


def test_embeddings_are_decoded_in_place_of_the_digits():
    named = {"model": "builtin-2"}
    codes, values = (f(SHORT, 16000, **named) for f in (speechcodec.encode, speechcodec.embed))
    prosody = codes * (np.arange(16) == 0)
    heard = speechcodec.decode(prosody, embeddings=values, **named)
    assert np.array_equal(heard, speechcodec.decode(codes, embeddings=values, **named))
    heard, usual, bare = (
        np.log(np.abs(np.fft.rfft(x[:25600].reshape(-1, 256) * np.hanning(256))).mean(0))
        for x in (heard, *(speechcodec.decode(x, **named) for x in (codes, prosody)))
    )
    assert np.abs(heard - usual).mean() < np.abs(bare - usual).mean() / 4
    with pytest.raises(ValueError, match="embeddings must be"):
        speechcodec.decode(codes, embeddings=values[1:], **named)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_goes_on_by_itself_from_the_same_place(clone):
    encoder, decoder = speechcodec.Encoder(16000, 8), speechcodec.Decoder(8000)
    decoder.decode(encoder.encode(SHORT[:9000])), decoder.conceal()
    pairs = (clone(encoder), clone(decoder)), (encoder, decoder)
    first, second = (back.decode(forth.encode(SHORT[9000:])) for forth, back in pairs)
    assert len(first) > 8000 and np.array_equal(first, second)


def test_a_long_stream_is_not_remembered(monkeypatch):
    monkeypatch.setattr(speechcodec._stateful, "MOST_BYTES", 10000)
    encoder = speechcodec.Encoder(16000)
    encoder.encode(SHORT)
    with pytest.raises(TypeError, match="too far to be copied"):
        copy.copy(encoder)
    encoder.reset()
    assert np.array_equal(copy.copy(encoder).encode(SHORT), encoder.encode(SHORT))


def test_a_stream_gives_the_codes_of_the_model_that_is_asked_for():
    stream, named = stream_of(SHORT, 16000, 3), {"model": "builtin-2"}
    codes = speechcodec.read_codes(io.BytesIO(stream), **named)
    assert np.array_equal(codes, speechcodec.encode(SHORT, 16000, 3, **named))
    heard = speechcodec.read(io.BytesIO(stream))[0]
    assert np.array_equal(speechcodec.decode(codes, **named)[: len(SHORT)], heard)
    assert speechcodec.embed(SHORT, 16000, **named).shape == (len(codes), 75)
    with pytest.warns(speechcodec.StreamWarning, match="pass model='builtin-2'"):
        older = speechcodec.read_codes(io.BytesIO(stream))
    assert np.array_equal(older, speechcodec.encode(heard, 16000, 4))


def test_streaming_objects_give_the_same_in_any_pieces():
    encoder, decoder = speechcodec.Encoder(16000), speechcodec.Decoder()
    decoder.decode(encoder.encode(SPEECH[50000:60000]))
    encoder.reset(), decoder.reset()
    codes = [*map(encoder.encode, np.split(SHORT, [0, 1, 700, 9000])), encoder.finish()]
    assert np.array_equal(np.concatenate(codes), CODES)
    last = -len(codes[-1])
    assert np.array_equal(encoder.embeddings, speechcodec.embed(SHORT, 16000)[last:])
    audio = np.concatenate([*map(decoder.decode, codes), decoder.finish()])
    assert np.array_equal(audio, speechcodec.decode(CODES))
    with pytest.raises(ValueError, match="already ended"):
        encoder.encode(SHORT)
    decoder.reset(), decoder.decode(CODES[:10])
    concealed = decoder.conceal(2)
    assert len(concealed) == 2560 and concealed[640:1280].std() > 1e-3


def test_embeddings_round_to_the_codes_and_speech_is_told_from_silence():
    digits = (CODES[:, 2:6, None] >> np.arange(0, 10, 2) & 3).reshape(len(CODES), -1)
    embeddings = speechcodec.embed(SHORT, 16000)
    assert embeddings.shape == (len(CODES), 70)
    assert np.corrcoef(embeddings[:, :20].ravel(), digits.ravel())[0, 1] > 0.8
    speech = speechcodec.speech_probability(np.concatenate([SHORT * 0, SHORT]), 16000)
    assert speech[:19].max() < 0.1 and np.median(speech[22:]) > 0.9


def test_a_part_of_joined_streams_is_read_in_its_place():
    joined = stream_of(SPEECH, 16000) + stream_of(SHORT[::2], 8000, 4)
    whole = speechcodec.read(io.BytesIO(joined))[0]
    assert len(whole) == len(SPEECH) + len(SHORT) + 1
    for start in 0.5, 4.03, 6.5:
        part = speechcodec.read(io.BytesIO(joined), start=start, duration=1.5)[0]
        expected = whole[round(start * 16000) :][:24000]
        # The synthesiser's phase and noise start anew, so only the loudness can agree.
        levels = [audio.reshape(-1, 400).std(1) for audio in (part, expected)]
        assert np.corrcoef(*levels)[0, 1] > 0.95
    with pytest.raises(ValueError, match="before the start"):
        speechcodec.read(io.BytesIO(joined), start=99)
    with pytest.raises(ValueError, match="codebooks=4"):
        speechcodec.read_codes(io.BytesIO(joined))


def test_nothing_in_gives_nothing_out():
    codes = speechcodec.encode(np.zeros(0), 16000)
    assert codes.shape == (0, 16) and speechcodec.decode(codes).shape == (0,)
    assert speechcodec.read(io.BytesIO(stream_of(np.zeros(0), 8000)))[0].shape == (0,)


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        ("encode", (np.zeros((2, 99)), 16000), r"samples, 1 to 8 channels\], not \[2, 99"),
        ("encode", (np.zeros(9, np.uint8), 16000), "not uint8"),
        ("encode", (SHORT.astype(np.int32), 16000), "only 16-bit values"),
        ("encode", (np.zeros((2, 99, 1)), 16000), "a batch must be"),
        ("encode", ([0, np.nan], 16000), "NaN"),
        ("encode", (SHORT, 2**32 + 16000), "rate must be"),
        ("encode", (SHORT, 16000, 3), "codebooks must be"),
        ("decode", (CODES.T,), "4 to 16 codebooks"),
        ("decode", (CODES.astype(int) + 65536,), "a code must be"),
        ("decode", (CODES * 1.0,), "integers"),
        ("read", (io.BytesIO(wav(SHORT, 8000)),), "not a .spch"),
        ("read", (io.BytesIO(stream_of(SHORT, 8000)[:70]),), "before its first frame"),
    ],
)
def test_bad_input_names_its_cause(function, arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        getattr(speechcodec, function)(*arguments)


def test_a_failed_write_keeps_the_old_file_and_a_short_one_goes_on(tmp_path):
    path = tmp_path / "a.spch"
    path.write_bytes(b"old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            speechcodec.write(path, SHORT, 16000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"

    class Slow(io.BytesIO):
        def write(self, data):
            return super().write(data[:7])

    speechcodec.write(file := Slow(), SHORT, 16000)
    assert file.getvalue() == stream_of(SHORT, 16000)


def test_damage_and_clipping_are_not_silent():
    with pytest.warns(speechcodec.StreamWarning, match="truncated"):
        assert len(speechcodec.read(io.BytesIO(stream_of(SHORT, 16000)[:-50]))[0]) > 16000
    with pytest.warns(UserWarning, match="past full scale"):
        speechcodec.encode(SHORT * 1.0, 16000)


def test_forked_workers_and_threads_share_the_model():
    jobs = [(SHORT, 16000)] * 3
    with multiprocessing.get_context("fork").Pool(2) as pool:
        results = pool.starmap(speechcodec.encode, jobs)
    with ThreadPoolExecutor(3) as threads:
        results += threads.map(lambda job: speechcodec.encode(*job), jobs)
    assert all(np.array_equal(codes, CODES) for codes in results)


def test_another_thread_runs_during_a_call():
    """It sees the call's first frame written and its last not yet."""
    library = speechcodec._library
    encoder = library.Handle("pcm_encoder", library.model("builtin-1"), 16000, 1, 0)
    audio, frames = np.tile(SPEECH / np.float32(32768), 8), np.zeros(800, library.FRAME_TYPE)
    arguments = "pcm_encode_float", audio, len(audio), frames, len(frames)
    thread, seen = threading.Thread(target=encoder.call, args=arguments), set()
    thread.start()
    while thread.is_alive():
        seen.add(tuple(frames["codebooks"][[0, 700]]))
        thread.join(0.001)
    assert (16, 0) in seen
