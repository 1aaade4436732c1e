"""The JavaScript module as npm packs it, installed outside the checkout and run in Node."""

import json
import shutil
import subprocess

import pytest

from ..support import ROOT, check

PROGRAM = """
import {readFileSync} from "node:fs";
import {load} from "speechcodec";

const codec = await load();
const samples = new Float32Array(new Uint8Array(readFileSync("speech")).buffer);
const level = audio => Math.sqrt(audio.reduce((sum, x) => sum + x * x, 0) / audio.length);
const stored = codec.decode(codec.encode(samples, 16000, {codebooks: 6})).samples;

const sender = codec.sender(16000), receiver = codec.receiver(16000), heard = [];
for (let at = 0, count = 0; at < samples.length; at += 160) {
  for (const packet of sender.push(samples.subarray(at, at + 160), at / 16000))
    receiver.push(++count % 5 ? packet : null, at / 16000);
  heard.push(...receiver.play(at / 16000));
}
const compare = audio => [audio.length / samples.length, level(audio) / level(samples)];
console.log(JSON.stringify([stored, heard].map(compare)));
"""


def test_the_package_codes_and_calls_in_node(engine, tmp_path, speech):
    if not shutil.which("npm"):
        pytest.skip("needs npm")
    npm = "env", "-C", tmp_path, "npm", "--offline", "--cache", tmp_path / "cache"
    check(*npm, "pack", ROOT / "build/wasm/npm")
    (tmp_path / "package.json").write_text('{"type": "module"}')
    check(*npm, "install", "--no-audit", *tmp_path.glob("*.tgz"))
    installed = tmp_path / "node_modules/speechcodec"
    assert {"LICENSE", "CARD.md", "speechcodec.d.ts"} <= {p.name for p in installed.iterdir()}
    assert "CC-BY-SA-4.0" in json.loads((installed / "package.json").read_text())["license"]
    (tmp_path / "speech").write_bytes(speech.astype("f").tobytes())
    (tmp_path / "main.js").write_text(PROGRAM)
    stored, called = json.loads(subprocess.check_output(["node", "main.js"], cwd=tmp_path))
    assert stored == [1, pytest.approx(1, abs=0.2)]
    assert called == [pytest.approx(1, abs=0.05), pytest.approx(1, abs=0.2)]
