// The static page: everything runs in the browser.

import {$, acceptInput, asWav, describe, guarded, show, tell} from "./clips.js";
import {PLAYED_RATE, Player} from "./player.js";
import {load} from "./speechcodec.js";

const FFT_SIZE = 1024, TOP_HZ = 12000, FLOOR_DB = -100, RANGE_DB = 75;
const loading = load(), player = new Player();
let clip, latest = 0;

// Lets the page respond between pieces of work. Unlike a timer, this is not slowed in a hidden tab.
const breathe = () => new Promise(resolve => {
  const {port1, port2} = new MessageChannel();
  port1.onmessage = resolve;
  port2.postMessage(null);
});

function draw(codec, canvas, {samples, channels, rate}) {
  const first = channels > 1 ? samples.filter((_, i) => i % channels === 0) : samples;
  const image = new ImageData(canvas.width, canvas.height = FFT_SIZE * TOP_HZ / rate);
  codec.spectrogram(first, image.width, FFT_SIZE).forEach((levels, x) => {
    for (let y = 0; y < image.height; y++) {
      const heat = 255 * (levels[image.height - 1 - y] - FLOOR_DB) / RANGE_DB;
      image.data.set([1.7 * heat, 1.7 * heat - 190, Math.max(110 - Math.abs(heat - 80), 4 * heat - 850), 255], 4 * (y * image.width + x));
    }
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
}

// Runs `step` for each second of the clip. Returns false if newer input came meanwhile.
async function inSeconds(turn, seconds, step) {
  for (let second = 0; second < seconds && turn === latest; second++) {
    step(second);
    await breathe();
  }
  return turn === latest;
}

async function code() {
  const before = clip, {samples, channels, rate, seconds} = before, turn = ++latest;
  tell("Coding…");
  const codec = await loading, size = rate * channels;
  const encoder = codec.encoder(rate, {channels, codebooks: $("codebooks").valueAsNumber});
  if (!await inSeconds(turn, seconds, at => encoder.push(samples.subarray(at * size, (at + 1) * size)))) return encoder.close();
  const bytes = encoder.finish(), stream = codec.open(bytes);
  const after = {samples: new Float32Array(samples.length / channels), channels: 1, rate};
  const current = await inSeconds(turn, seconds, at => after.samples.set(stream.read(1), at * rate));
  stream.close();
  if (!current) return;
  for (const [name, audio] of Object.entries({before, after})) {
    show(name, "src", asWav(audio));
    draw(codec, $(`${name}-picture`), audio);
  }
  show("stream", "href", new Blob([bytes]));
  player.load();
  $("result").hidden = false;
  tell(describe(before, bytes.length));
}

async function takeStream(blob) {
  const stream = (await loading).open(await blob.arrayBuffer(), PLAYED_RATE);
  [clip, latest] = [undefined, latest + 1];
  for (const name of ["before", "after"]) $(name).pause();
  $("result").hidden = true;
  player.load(stream);
  const warnings = stream.warnings.slice(0, 3).map(text => `Warning: ${text}.`);
  tell([describe({seconds: stream.duration}, blob.size), ...warnings].join(" "), warnings.length > 0);
}

acceptInput({takeClip: taken => (clip = taken, code()), takeStream, recode: () => clip && code()});
guarded(() => loading)();
