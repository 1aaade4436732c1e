// Hearing a clip through the codec.

import {Background} from "./background.js";
import {$, guarded, microphone, show, tell} from "./dom.js";

const BITS_PER_CODEBOOK = 125, MOST_SECONDS = 120, RATE = 48000;
let clip, worker, latest = 0;

// The latest clip that was coded, as WAV.
export let original;

export function report({seconds, cut}, bytes, warnings) {
  const size = `${cut ? "The first " : ""}${seconds.toFixed(1)} s in ${bytes} bytes${seconds ? `: ${Math.round(8 * bytes / seconds)} bit/s as stored` : ""}.`;
  tell([size, ...warnings.slice(0, 3).map(text => `Warning: ${text}.`)].join(" "), warnings.length > 0);
}

async function readClip(blob) {
  const audio = await new OfflineAudioContext(1, 1, RATE).decodeAudioData(await blob.arrayBuffer())
    .catch(() => { throw new Error("This browser cannot read that as audio."); });
  const channels = Math.min(audio.numberOfChannels, 8), length = Math.min(audio.length, MOST_SECONDS * RATE);
  const planes = Array.from({length: channels}, (_, channel) => audio.getChannelData(channel));
  const samples = new Float32Array(length * channels).map((_, i) => planes[i % channels][Math.floor(i / channels)]);
  return {samples, channels, rate: RATE, seconds: length / RATE, cut: length < audio.length};
}

async function code() {
  const turn = ++latest, coded = clip;
  tell("Coding…");
  worker ??= new Background("coding-worker.js");
  const {stream, warnings, sides} = await worker.call("code", coded, $("codebooks").valueAsNumber, $("before-picture").width);
  if (turn !== latest) return;
  for (const [name, {wav, image}] of Object.entries(sides)) {
    show(name, "src", wav);
    Object.assign($(`${name}-picture`), {height: image.height}).getContext("2d").putImageData(image, 0, 0);
  }
  show("stream", "href", stream);
  original = sides.before.wav;
  $("result").hidden = false;
  report(coded, stream.size, warnings);
}

export async function takeClip(blob) {
  clip = await readClip(blob);
  $("transcript").textContent = "";
  return code();
}

export function dropClip() {
  latest++;
  for (const name of ["before", "after"]) $(name).pause();
  $("result").hidden = true;
}

let recorder;
$("record").onclick = guarded(async () => {
  if (recorder) return recorder.stop();
  const input = await microphone();
  recorder = new MediaRecorder(input);
  recorder.ondataavailable = guarded(event => {
    input.getTracks().forEach(track => track.stop());
    recorder = undefined;
    $("record").textContent = "Record";
    return takeClip(event.data);
  });
  recorder.start();
  $("record").textContent = "Stop";
  tell("Recording…");
});

const showRate = () => { $("rate").value = `${$("codebooks").value * BITS_PER_CODEBOOK} bit/s`; };
$("codebooks").oninput = showRate;
$("codebooks").onchange = guarded(code);
$("sample").onclick = guarded(async () => takeClip(await (await fetch("sample.flac")).blob()));
showRate();
