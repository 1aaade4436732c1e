// Joining the daemon's room, with a push-to-talk button. room-worker.js holds the call.

import {Background} from "./background.js";
import {$, element, guarded, microphone, tell} from "./dom.js";

const RATE = 48000, RETRY_MS = 2000;
const CHIMES = {ring: [880, 660, 880, 660], lost: [520, 390]};
let call; // {context, input, worker, node}

function chime(name) {
  const {context} = call, volume = new GainNode(context, {gain: 0.1});
  volume.connect(context.destination);
  CHIMES[name].forEach((frequency, i) => {
    const tone = new OscillatorNode(context, {frequency});
    tone.connect(volume);
    tone.start(context.currentTime + 0.2 * i);
    tone.stop(context.currentTime + 0.2 * (i + 1));
  });
}

// The worklet itself shuts the microphone off, so nothing is coded while the button is up.
function talk(pressed) {
  $("talk").ariaPressed = pressed;
  call?.node.port.postMessage({open: pressed});
}

function showMembers(members) {
  $("members").replaceChildren(...members.map(({name, talking}) => element("li", {className: talking ? "talking" : ""}, name)));
}

function leave() {
  talk(false);
  call.worker.close();
  call.input.getTracks().forEach(track => track.stop());
  call.context.close();
  call = undefined;
  $("join").textContent = "Join";
  $("talk").hidden = $("ring").hidden = true;
  showMembers([]);
}

// The key goes as a subprotocol, since a page cannot set a WebSocket's headers.
function connect(worker) {
  const url = new URL(`v1/room?name=${encodeURIComponent($("name").value)}`, location.href.replace(/^http/, "ws"));
  const key = Array.from(new TextEncoder().encode($("key").value.trim()), byte => byte.toString(16).padStart(2, "0")).join("");
  return worker.call("connect", url.href, ["speechd-room", `key.${key}`]);
}

function takeNews(worker, {members, ring, problem, closed}) {
  if (call?.worker !== worker) return;
  if (members) showMembers(members);
  if (members?.length) tell("");
  if (ring) chime("ring");
  if (ring) tell(`${ring} is ringing.`);
  if (problem) tell(`The room: ${problem}.`, true);
  if (!closed) return;
  if ($("members").childElementCount) chime("lost");
  showMembers([]);
  tell("No connection to the room. It needs the API key. Trying again…", true);
  setTimeout(() => connect(worker), RETRY_MS);
}

async function join() {
  const input = await microphone(), context = new AudioContext({sampleRate: RATE});
  await context.audioWorklet.addModule("room-worklet.js");
  const node = new AudioWorkletNode(context, "room", {channelCount: 1, channelCountMode: "explicit", outputChannelCount: [1]});
  const worker = new Background("room-worker.js"), sound = new MessageChannel(), news = new MessageChannel();
  call = {context, input, worker, node};
  context.createMediaStreamSource(input).connect(node).connect(context.destination);
  node.port.postMessage({worker: sound.port1}, [sound.port1]);
  news.port1.onmessage = ({data}) => takeNews(worker, data);
  await worker.call("start", RATE, sound.port2, news.port2).catch(error => {
    leave();
    throw error;
  });
  await connect(worker);
  $("join").textContent = "Leave";
  $("talk").hidden = $("ring").hidden = false;
}

$("join").onclick = guarded(async () => {
  $("join").disabled = true;
  try { await (call ? leave() : join()); } finally { $("join").disabled = false; }
});
$("ring").onclick = () => call.worker.call("ring");
$("talk").onpointerdown = () => talk(true);
$("talk").onkeydown = ({key}) => [" ", "Enter"].includes(key) && talk(true);
$("talk").onpointerup = $("talk").onpointercancel = $("talk").onpointerleave = $("talk").onkeyup = $("talk").onblur = () => talk(false);
$("talk").oncontextmenu = event => event.preventDefault();
