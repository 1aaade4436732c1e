// What the page gains when a daemon serves it: its status, its voice, transcripts and its room.

import {original} from "./coding.js";
import {$, element, guarded, show, tell} from "./dom.js";
import "./room.js";

async function ask(path, body) {
  const key = $("key").value.trim();
  const reply = await fetch(path, {method: body ? "POST" : "GET", body, headers: key ? {Authorization: `Bearer ${key}`} : {}});
  $("login").hidden = reply.status !== 401;
  if (!reply.ok) throw new Error((await reply.json()).error.message);
  return reply;
}

async function transcribe() {
  const heard = original;
  tell("Listening…");
  const {text} = await (await ask("v1/audio/transcriptions", heard)).json();
  if (heard !== original) return;
  $("transcript").textContent = text;
  tell(text ? "" : "No speech was found.");
}

async function speak(event) {
  event.preventDefault();
  tell("Speaking…");
  show("spoken", "src", await (await ask("v1/audio/speech", JSON.stringify({input: $("text").value, response_format: "flac"}))).blob());
  $("spoken").hidden = false;
  tell("");
}

function showStatus(facts) {
  $("status").replaceChildren(...Object.entries(facts).filter(([, value]) => value !== undefined)
    .map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, String(value)))));
}

async function watch() {
  try {
    const status = await (await ask("status")).json(), {audio} = status, link = status.link ?? status.relay;
    $("room").hidden = !link?.room?.host;
    showStatus({
      Mode: status.mode, Model: status.model, Up: `${status.uptime_s} s`, Load: `${Math.round(100 * status.load)}%`,
      Audio: audio.problem ?? undefined,
      ...audio.running && {
        Microphone: `${audio.input.level_db} dB`, Speech: status.speech, Delay: `${status.delay_ms} ms`, Dropouts: status.dropouts,
      },
      Link: link ? link.connected ? "in a call" : "waiting" : undefined,
      Assistant: status.assistant?.state,
    });
  } catch (error) {
    showStatus({Status: error.message});
  }
  setTimeout(watch, 1000);
}

$("login").onsubmit = event => event.preventDefault();
$("transcribe").onclick = guarded(transcribe);
$("speak").onsubmit = guarded(speak);
$("transcribe").hidden = $("speak").hidden = false;
watch();
