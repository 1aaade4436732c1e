// The daemon's page: the server does the work.

import {$, acceptInput, asWav, describe, guarded, show, tell} from "./clips.js";

let clip; // {blob, seconds, cut} for audio, and {blob, coded} for a stream
let latest = 0;

async function ask(path, body) {
  const key = $("key").value.trim();
  const headers = key ? {Authorization: `Bearer ${key}`} : {};
  const reply = await fetch(path, {method: body ? "POST" : "GET", body, headers});
  $("login").hidden = reply.status !== 401;
  if (!reply.ok) throw new Error((await reply.json()).error.message);
  return reply;
}

const convert = async (route, body) => (await ask(`v1/audio/${route}`, body)).blob();

async function code() {
  const {blob, coded} = clip, turn = ++latest;
  const encode = `encode?codebooks=${$("codebooks").value}`;
  tell(coded ? "Decoding…" : "Coding…");
  const stream = coded ? blob : await convert(encode, blob);
  const [picture, reply] = await Promise.all([
    convert(coded ? "decode?format=png" : `${encode}&format=png`, blob), ask("v1/audio/decode", stream)]);
  const after = await reply.blob(), warning = reply.headers.get("X-Speechd-Warning");
  if (turn !== latest) return;
  if (!coded) show("before", "src", blob);
  show("after", "src", after);
  show("picture", "src", picture);
  show("stream", "href", stream);
  $("original").hidden = $("stream").hidden = Boolean(coded);
  $("result").hidden = false;
  const summary = coded ? `A stream of ${stream.size} bytes.` : describe(clip, stream.size);
  tell(warning ? `${summary} Warning: ${warning}.` : summary, Boolean(warning));
}

function take(taken) {
  clip = taken;
  $("transcript").textContent = "";
  return code();
}

async function transcribe() {
  const heard = clip;
  tell("Listening…");
  const {text} = await (await ask("v1/audio/transcriptions", heard.blob)).json();
  if (heard !== clip) return;
  $("transcript").textContent = text;
  tell(text ? "" : "No speech was found.");
}

async function speak(event) {
  event.preventDefault();
  tell("Speaking…");
  show("spoken", "src", await convert("speech", JSON.stringify({input: $("text").value, response_format: "flac"})));
  $("spoken").hidden = false;
  tell("");
}

function showStatus(facts) {
  $("status").replaceChildren(...Object.entries(facts).filter(([, value]) => value !== undefined).map(([name, value]) => {
    const item = document.createElement("div");
    item.append(Object.assign(document.createElement("dt"), {textContent: name}),
                Object.assign(document.createElement("dd"), {textContent: value}));
    return item;
  }));
}

async function watch() {
  try {
    const status = await (await ask("status")).json(), audio = status.audio;
    $("codebooks").min = status.model === "moss-nano" ? 1 : 4;
    showStatus({
      Mode: status.mode, Model: status.model, Up: `${status.uptime_s} s`, Load: `${Math.round(100 * status.load)}%`,
      Audio: audio.problem ?? undefined,
      ...audio.running && {
        Microphone: `${audio.input.level_db} dB`, Speech: status.speech, Delay: `${status.delay_ms} ms`, Dropouts: status.dropouts,
      },
      Link: status.link ? status.link.connected ? "in a call" : "waiting" : undefined,
      Assistant: status.assistant?.state,
    });
  } catch (error) {
    showStatus({Status: error.message});
  }
  setTimeout(watch, 1000);
}

acceptInput({
  takeClip: audio => take({blob: asWav(audio), seconds: audio.seconds, cut: audio.cut}),
  takeStream: blob => take({blob, coded: true}),
  recode: () => clip && !clip.coded && code(),
});
$("login").onsubmit = guarded(event => { event.preventDefault(); return clip && code(); });
$("transcribe").onclick = guarded(transcribe);
$("speak").onsubmit = guarded(speak);
watch();
