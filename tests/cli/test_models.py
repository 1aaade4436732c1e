"""Several models at once: each reader finds its own by id. `twin` is builtin-1 by another name."""

import io

import numpy as np
import pytest
import soundfile

from ..support import (
    BUILTIN_2,
    FIRST,
    FRAME,
    SECOND,
    WEIGHTS,
    likeness,
    npy,
    ogg_pages,
    renamed_model,
    saved,
)


@pytest.fixture
def twin(tmp_path):
    return "--model", renamed_model(tmp_path / "twin")


@pytest.fixture
def configured(tmp_path, twin):
    """Unlike one on the command line, this model asks for no transcoding."""
    (tmp_path / "twin.conf").write_text(f'codec = {{ model = "{twin[1]}"; }};')
    return "-c", "twin.conf"


def test_joined_streams_play_and_copy_with_their_own_models(speechd, twin, configured, short):
    ours, theirs = (speechd.pipe(saved(short), "spch", *model) for model in (FIRST, twin))
    assert ours[14:18] != theirs[14:18]
    joined, alone = ours + theirs + ours, speechd.pipe(ours, "raw")
    assert speechd.pipe(joined, "raw", *twin) == 3 * alone and not speechd.said
    assert speechd.pipe(joined, "spch", *configured) == joined
    facts = speechd.facts(joined, *twin)
    assert (facts["model"], facts["later model"]) == ("builtin-1", "builtin-x")
    speechd.refuses(joined, "another model, builtin-x")


def test_a_stream_without_its_header_is_found_by_its_serial_number(speechd, twin, speech):
    ours, theirs = (speechd.pipe(saved(speech), "spch", *model) for model in (FIRST, twin))
    whole = speechd.pipe(ours, "raw")
    headless = [b"".join(ogg_pages(stream)[1:]) for stream in (ours, theirs)]
    for stream in headless:
        assert speechd.pipe(stream, "raw", *twin) == whole and "header" in speechd.said
    assert speechd.pipe(theirs + headless[0] + headless[1], "raw", *twin) == 3 * whole
    speechd.refuses(headless[1], "not from the model")


def test_a_stray_page_of_another_model_does_not_end_a_stream(speechd, twin, speech):
    ours, theirs = (ogg_pages(speechd.pipe(saved(speech), "spch", *m)) for m in (FIRST, twin))
    heard = speechd.pipe(b"".join([*ours[:2], theirs[1], *ours[2:]]), "raw", *twin)
    assert "some other stream" in speechd.said and heard == speechd.pipe(b"".join(ours), "raw")


@pytest.mark.parametrize("keyed", [False, True])
def test_each_transmission_of_a_kiss_file_has_its_own_model(speechd, twin, short, keyed):
    key = speechd.folder / "key"
    key.touch(0o600)
    key.write_text("17" * 32)
    sealed = ("--set", "radio.key_file=key") if keyed else ()
    ours, theirs = (speechd.pipe(saved(short), "kiss", *m, *sealed) for m in (FIRST, twin))
    alone = speechd.pipe(ours, "raw", *sealed)
    assert speechd.pipe(theirs + ours, "raw", *twin, *sealed) == 2 * alone and not speechd.said
    facts = speechd.facts(theirs + ours, *twin, *sealed)
    assert (facts["model"], facts["later model"]) == ("builtin-x", "builtin-1")
    speechd.refuses(theirs, "model", *sealed)


def test_naming_another_model_transcodes(speechd, twin, speech):
    source = np.stack([speech[:-77]] * 2, 1)
    old = speechd.pipe(saved(source), "spch", *FIRST, "--codebooks", 8, "--tag", "TITLE=Kept")
    new = speechd.pipe(old, "spch", *twin)
    assert "transcoding from builtin-1 to builtin-x" in speechd.said
    before, after = speechd.facts(old), speechd.facts(new, *twin)
    assert after["model"] == "builtin-x"
    for fact in "codebooks", "rate", "channels", "samples", "bandwidth", "tag TITLE":
        assert after[fact] == before[fact]
    assert likeness(speech, speechd.audio(new, *twin)[0]) > 0.8
    decoded = speechd.pipe(old, "wav", "--sample-format", "f32", "--output-channels", 1)
    expected = speechd.codes(decoded, "--codebooks", 8)[:-1]
    assert np.array_equal(speechd.codes(new, *twin)[:-2], expected[:-1])
    assert speechd.codes(old, *twin, "--codebooks", 12).shape[1] == 12
    assert speechd.pipe(old, "spch", *FIRST) == old and not speechd.said


def test_transcoding_keeps_lost_frames_lost_and_cuts_alike(fast, twin, speech):
    pages = ogg_pages(fast.pipe(saved(np.tile(speech, 2)), "spch", *FIRST))
    damaged = b"".join(pages[:2] + pages[3:])
    assert fast.facts(fast.pipe(damaged, "spch", *twin), *twin)["lost frames"] == "50"
    cut = fast.pipe(b"".join(pages), "spch", *twin, "--start", 4, "--duration", 1)
    assert fast.facts(cut, *twin)["samples"] == "16000"


def test_bare_codes_are_all_of_one_model(speechd, twin, configured, short):
    ours, theirs = (speechd.pipe(saved(short), "spch", *model) for model in (FIRST, twin))
    codes = speechd.codes(ours + theirs, *configured)
    assert "transcoding from builtin-x to builtin-1" in speechd.said
    assert np.array_equal(codes[: len(codes) // 2], speechd.codes(ours))


def test_a_tree_remembers_its_model(fast, twin, short):
    (fast.folder / "in").mkdir()
    (fast.folder / "in/a.wav").write_bytes(saved(short))
    fast.run("--file", "in", "out", "--format", "spch", *twin)
    fast.run("--file", "in", "out", "--format", "spch", *FIRST, status=1)
    assert "other options" in fast.said
    fast.run("--file", "in", "older", "--format", "spch", *FIRST)
    (fast.folder / "in/b.wav").write_bytes(saved(short))
    fast.run("--file", "in", "older", "--format", "spch")
    assert "1 converted, 1 already done" in fast.said and "warning" not in fast.said


@pytest.mark.parametrize(
    ("name", "folder"), [("builtin-1", WEIGHTS.parent), ("builtin-2", BUILTIN_2)]
)
def test_the_built_in_weights_load_as_a_folder_with_the_same_id(speechd, short, name, folder):
    streams = [speechd.pipe(saved(short), "spch", "--model", model) for model in (name, folder)]
    assert streams[0] == streams[1]


def test_what_names_its_model_is_of_the_newest_and_bare_codes_are_of_the_first(fast, short):
    wav = saved(short)
    for form in "spch", "kiss":
        assert fast.facts(fast.pipe(wav, form))["model"] == "builtin-2"
    assert fast.pipe(wav, "raw") == fast.pipe(wav, "raw", *SECOND) != fast.pipe(wav, "raw", *FIRST)
    (fast.folder / "new.conf").write_text('codec.model = "builtin-2";')
    for form in "npy", "packets":
        expected = fast.pipe(wav, form, *FIRST)
        for unnamed in (), ("--model", "builtin"), ("-c", "new.conf"):
            assert fast.pipe(wav, form, *unnamed) == expected
        assert fast.pipe(wav, form, *SECOND) != expected
    codes = fast.pipe(fast.pipe(wav, "spch"), "npy")
    assert "transcoding from builtin-2 to builtin-1" in fast.said
    assert likeness(short, fast.audio(codes)[0]) > 0.8


@pytest.mark.parametrize("form", ["spch", "kiss"])
def test_the_two_built_in_models_play_joined(speechd, short, form):
    streams = [speechd.pipe(saved(short), form, *model) for model in (FIRST, SECOND, FIRST)]
    alone = [speechd.pipe(stream, "raw") for stream in streams]
    assert speechd.pipe(b"".join(streams), "raw") == b"".join(alone) and not speechd.said


def is_text(data):
    return data.decode().split()[0] == "0.00"


def is_audio(data):
    return soundfile.read(io.BytesIO(data))[0].std() > 0.003


FORMATS = {
    **dict.fromkeys(["wav", "flac", "ogg", "opus"], is_audio),
    "mp3": lambda data: data[:3] == b"ID3" or data[0] == 0xFF,
    "m4a": lambda data: data[4:8] == b"ftyp",
    "aac": lambda data: data[:2] == b"\xff\xf1",
    "raw": lambda data: np.frombuffer(data, "<i2").std() > 100,
    "spch": lambda data: data[28:32] == b"SPCH",
    "npy": lambda data: np.load(io.BytesIO(data)).shape[1] == 16,
    "packets": lambda data: len(data) % 20 == 0,
    "kiss": lambda data: data[:2] == b"\xc0\0" and data[-1] == 0xC0,
    "png": lambda data: data[1:4] == b"PNG",
    "activity": is_text,
}


@pytest.mark.parametrize("form", FORMATS)
def test_every_command_writes_every_format_or_refuses(fast, short, form):
    wav = saved(short[: 10 * FRAME])
    inputs = {"wav": wav, "npy": npy(fast.codes(wav))}
    inputs |= {kind: fast.pipe(wav, kind) for kind in ("spch", "kiss", "packets")}
    commands = [("--say", "Good morning.")]
    for kind, data in inputs.items():
        (fast.folder / f"in.{kind}").write_bytes(data)
        commands.append(
            ("--input-format", "packets") * (kind == "packets") + ("--file", f"in.{kind}")
        )
    for command in commands:
        result = fast.folder / f"out.{form}"
        if command[0] == "--say" and form in ("png", "activity"):
            fast.run(*command, result, status=2)
            assert not result.exists()
            continue
        fast.run(*command, result)
        assert FORMATS[form](result.read_bytes()), command
        if form != "activity" and form != "png":
            given = {"packets": ("--input-format", "packets"), "raw": ("--raw", "s16le:16000:1")}
            heard = fast.run("--file", result, "--format", "raw", *given.get(form, ()))
            assert np.frombuffer(heard, "<i2").std() > 100, command
        result.unlink()
