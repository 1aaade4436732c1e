"""Short, seeded runs of the fuzzers."""

import hashlib
import io
import json
import zipfile

import numpy as np
import safetensors.torch
import torch

from ..harness import synthetic
from ..support import ROOT, WEIGHTS, check, ffmpeg, npy, ogg_pages, saved


def fuzz(name, seeds, folder, runs):
    (folder / "seeds").mkdir()
    for index, seed in enumerate(seeds):
        (folder / "seeds" / str(index)).write_bytes(seed)
    options = [
        "-seed=1",
        f"-runs={runs}",
        "-timeout=20",
        "-close_fd_mask=2",
        f"-artifact_prefix={folder}/",
    ]
    # Started directly, it would inherit this process's peak memory, and count it as its own.
    assert f"Done {runs} runs" in check(
        "timeout", 600, ROOT / "build/sanitized/tests/fuzz" / name, *options, folder / "seeds"
    )


def test_fuzz_wav(short, tmp_path):
    kinds = [
        "WAV:PCM_16",
        "WAV:FLOAT",
        "WAVEX:PCM_24",
        "RF64:PCM_16",
        "WAV:ULAW",
        "WAV:IMA_ADPCM",
        "WAV:MS_ADPCM",
        "WAV:GSM610",
    ]
    seeds = [saved(short[:200], 16000, *reversed(kind.split(":"))) for kind in kinds]
    fuzz("input", [*seeds, ffmpeg(short[:200], "-f wav") * 2], tmp_path, 60000)


def test_fuzz_compressed_audio(short, tmp_path):
    kinds = ["-f flac", "-f opus -page_duration 20000", "-f ogg -c:a libvorbis", "-f mp3"]
    fuzz(
        "input",
        [ffmpeg(short[:1500], f"{kind} -metadata_header_padding 0") for kind in kinds],
        tmp_path,
        10000,
    )


def test_fuzz_joins_and_scales(short, tmp_path):
    clip = short[:150]
    files = [saved(clip, form=form) for form in ("WAV", "AU", "CAF")]
    files += [saved(clip * 2**15, subtype="FLOAT"), saved(clip / 256, subtype="PCM_32")]
    files += [ffmpeg(clip, kind) for kind in ("-f mp4 -movflags empty_moov", "-f wav -c:a g722")]
    fuzz("input", [files[0] + b"APETAGEX" + bytes(24) + file for file in files], tmp_path, 20000)


def test_fuzz_what_ffmpeg_writes(short, tmp_path):
    log = (
        b"[info] Input #0, a\n[info]   Stream #0:0: Audio: b\n[c @ 0x1] [warning] Packet corrupt\n"
    )
    listing = b"title=a\\\nb\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=5\ntitle=c\n"
    fuzz(
        "ffmpeg",
        [ffmpeg(short[:300], "-f wav -c:a pcm_f32le -ac 2"), log, listing],
        tmp_path,
        50000,
    )


def test_fuzz_spch(fast, short, tmp_path):
    seeds = [
        fast.pipe(saved(short[:3000]), "spch", "--codebooks", 4),
        fast.pipe(npy(np.arange(240).reshape(60, 4) * 37 % 1024), "spch"),
    ]
    seeds += [(ROOT / f"tests/conformance/{name}.spch").read_bytes() for name in ("four", "later")]
    two = np.column_stack([short[:8000], np.roll(short, 9000)[:8000] * (np.arange(8000) > 4000)])
    seeds += [fast.pipe(saved(two), "spch", "--codebooks", 3)]
    fuzz("input", [*seeds, seeds[0] * 2], tmp_path, 6000)


def with_small_covers(program, audio):
    picture = "-f lavfi -i color=s=2x2:d=0.04 -map 0 -map 1 -c:v png -disposition:v attached_pic"
    source = ffmpeg(audio[:100], f"{picture} -f flac -metadata_header_padding 0", program.folder)
    return [program.pipe(source, form) for form in ("spch", "flac", "opus", "mp3")]


def test_fuzz_tags(fast, short, tmp_path):
    tags = ["--tag", "TITLE=é", "--tag", "X=y", "--tag", "CHAPTER1=1", "--tag", "CHAPTER1NAME=z"]
    seeds = [fast.pipe(saved(short[:100]), form, *tags) for form in ("wav", "spch")]
    seeds += [b"ID3\3\0\xc0\0\0\0\x1b" + bytes(4) + b"TXXX\0\0\0\x0d\0\0\1\xff\xfea" + bytes(9)]
    seeds += [seeds[0][seeds[0].index(b"ID3") :], *with_small_covers(fast, short)]
    fuzz("input", seeds, tmp_path, 30000)


def test_fuzz_music(tmp_path):
    header, _, opus, *_ = ogg_pages((ROOT / "tests/conformance/archive.spch").read_bytes())
    fuzz("music", [opus[27 + opus[26] :][:600], b"\xa2\2\0\0\2\xfb\4", header], tmp_path, 5000)


def test_fuzz_npy(tmp_path):
    codes = np.arange(24).reshape(4, 6)
    fuzz(
        "input",
        [npy(codes.astype("<i2")), npy(np.asfortranarray(codes)), npy(codes[None].astype(">u4"))],
        tmp_path,
        60000,
    )


def test_fuzz_link_packets(tmp_path):
    start = b"\0\x80\x60\0\1\0\0\5\0ssrc\1\0" + hashlib.sha256(WEIGHTS.read_bytes()).digest()[:4]
    audio, hello = start + b"\4\x23\0\4" + bytes(range(15)), start + b"\4\x20\0\1" + bytes(24)
    fuzz(
        "packet",
        [b"".join(bytes([len(p) - 1]) + p for p in (hello, audio, audio))],
        tmp_path,
        100000,
    )


def test_fuzz_room_briefs(tmp_path):
    briefs = b"\1\5" + bytes(range(5)), b"\x18Shed", b"\x19\0\0\1A\x10\2Bc", b"\x1a\0", b"\x1b"
    whole = (
        b"\x21\x85" + hashlib.sha256(WEIGHTS.read_bytes()).digest()[:4] + b"\4\x22\0\0" + bytes(10)
    )
    fuzz("room", [b"".join(bytes([len(b)]) + b for b in (*briefs, whole))], tmp_path, 20000)


def test_fuzz_radio_packets(fast, tmp_path):
    codes = npy(np.arange(32).reshape(8, 4) * 37 % 1024)
    seeds = [
        fast.pipe(codes, "kiss", "--set", "radio.packet_ms=160", "--set", f"radio.callsign={call}")
        for call in ("", "N0CALL-7")
    ]
    seeds += [fast.pipe(codes, "kiss", "--set", "radio.plain_codes=true")]
    seeds += [fast.pipe(npy(np.zeros((20, 4), int)), "kiss")]
    seeds += [(ROOT / "tests/conformance/radio-1.kiss").read_bytes()]
    fuzz("radio", [*seeds, b"".join(seeds)], tmp_path, 10000)


def test_fuzz_control_requests(tmp_path):
    fuzz(
        "control",
        [b'{"command": "status"}', b'{"command": "\\u00e9\xc3\xa9", "x": [1.5, null]}'],
        tmp_path,
        100000,
    )


def test_fuzz_wyoming(tmp_path):
    audio = (
        b'{"type": "audio-chunk", "data": {"rate": 8000}, "data_length": 11, "payload_length": 2}'
    )
    seeds = [
        b'{"type": "describe"}\n{"type": "ping", "data": {"text": "x"}, "data_length": null}\n',
        audio + b'\n{"width":2}\0\0{"type": "audio-stop"}\n',
        b'{"type": "synthesize", "data": '
        b'{"text": "# Dr. [A](b) **\xc3\xa9** $5.30, 1908. 1/2 3:05 pm"}}\n',
        b'{"type": "synthesize-start"}\n{"type": "synthesize-chunk", "data": {"text": "0.1.2 x"}}\n'
        b'{"type": "synthesize-stop"}\n',
    ]
    fuzz("wyoming", seeds, tmp_path, 30000)


def test_fuzz_chat_replies(tmp_path):
    seeds = [
        b": ping\r\n\n"
        b'data: {"choices":[{"delta":{"content":"\\u00e9"},"finish_reason":"length"}]}\n',
        b'data: {"choices":[]}\n\ndata: [DONE]\nerror: {"error":{"message":"\xc3\xa9\\u001b"}}',
        b'{"choices":[{"message":\n{"content":"a"}}]}',
    ]
    fuzz("chat", seeds, tmp_path, 10000)


def test_fuzz_forms(tmp_path):
    seeds = [
        b'a; boundary="X"; b=c\n--X\r\nContent-Disposition: form-data; name=file; filename*=a\r\n'
        b'\r\nRIFF\r\n--X \r\ncontent-disposition: a;\r\n name="b\\""\r\n\r\n\r\n--X--\r\n',
        b"boundary=-\nbefore\n---\nContent-Transfer-Encoding: base64\n\n---x\n-----",
    ]
    fuzz("form", seeds, tmp_path, 200000)


def test_fuzz_text_to_speak(tmp_path):
    texts = [
        "\x1b[1;32mAm 3. Oktober\x1b[0m, z. B. 1990.Dann \x1b]8;;a\x1b\\usw.\n",
        "1\\. \\*Dr.\\* &amp; т. д. 5 p.m.\r\n┌─┐ +----+ N\bN \x9b0m 你好。No. 5",
    ]
    seeds = [bytes([index, 3]) + text.encode() for index in range(3) for text in texts]
    fuzz("text", seeds, tmp_path, 10000)


def fuzz_model(kind, seeds, folder, runs):
    fuzz("model", [kind.encode() + seed for seed in seeds], folder, runs)


def small_weights():
    return {"a.weight": torch.ones(3, 4), "b": torch.ones(5).bfloat16(), "c": torch.ones(2).half()}


def test_fuzz_safetensors(tmp_path):
    fuzz_model("s", [safetensors.torch.save(small_weights(), {"family": "x"})], tmp_path, 100000)


def test_fuzz_archives_and_pickles(tmp_path):
    seeds = []
    for protocol in 2, 4:
        torch.save(small_weights(), archive := io.BytesIO(), pickle_protocol=protocol)
        seeds += [
            b"z" + archive.getvalue(),
            b"p" + zipfile.ZipFile(archive).read("archive/data.pkl"),
        ]
    fuzz_model("", seeds, tmp_path, 20000)


def test_fuzz_mil(tmp_path):
    blob = '(BLOBFILE(path = string("@model_path/weights/weight.bin"), offset = uint64({})))'.format
    body = (
        f"""
        tensor<fp16, [4, 4]> w = const()[name = string("w"), val = tensor<fp16, [4, 4]>{blob(64)}];
        tensor<fp16, [8, 8]> p = constexpr_lut_to_dense(indices = tensor<uint4, [8, 8]>{blob(192)},
            lut = tensor<fp16, [1, 1, 16, 1]>{blob(64)})[name = string("p")];
        tensor<fp16, [2]> b = const()[name = string("b"), val = tensor<fp16, [2]>([0x1p-1, -inf])];
        t = layer_norm(beta = b, gamma = w, x = x)[name = string("t")];
        t = batch_norm(beta = w, epsilon = b, gamma = w, mean = w, variance = w, x = x)[];
        t = add(x = t, y = w)[name = string("t")]; t = gather(x = w)[name = string("t")];
    """
        + 'u = linear(bias = b, weight = p, x = t)[name = string("u")]; v = mul(x = u, y = w)[];'
        * 8
    )
    program = (
        "program(1.3) {{ func main<ios18>(tensor<fp16, [1, 4, 4]> {}) {{ {} }} -> (v); }}".format
    )
    seeds = [program(name, body).encode() for name in ("latent", "specgram", "conv_state_in")]
    fuzz_model("m", seeds, tmp_path, 20000)


def test_fuzz_tokenizers(tmp_path):
    synthetic.write_tokenizer(tmp_path / "plain", "identity", 400)
    synthetic.write_tokenizer(tmp_path / "mapped", "nmt_nfkc", 400)
    steps = [
        {"type": "Digits", "individual_digits": True},
        {"type": "Split", "pattern": {"Regex": " ?[a-z]+"}, "behavior": "Isolated"},
        {"type": "ByteLevel", "add_prefix_space": False},
    ]
    description = {
        "added_tokens": [{"id": 0, "content": "<|im_end|>", "special": True}],
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "model": {
            "type": "BPE",
            "vocab": {"l": 1, "o": 2, "ll": 3, "llo": 4},
            "merges": ["l l", ["ll", "o"]],
        },
    }
    seeds = [b"t" + (tmp_path / name).read_bytes() for name in ("plain", "mapped")]
    fuzz_model("", [*seeds, b"j" + json.dumps(description).encode()], tmp_path, 30000)
