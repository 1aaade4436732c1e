// A call in the daemon's room: a sender for the microphone, and a receiver for each talker.

import {serve} from "./background.js";
import {codecWith} from "./weights.js";

const SOURCE_AT = 8, IDLE_MS = 1500, MOST_BUFFERED = 4096;
const voices = new Map(); // by their packets' source: {model, receiver, heard}
let codec, rate, sender, socket, sound, news;

function takePacket(packet) {
  const source = new DataView(packet).getUint32(SOURCE_AT), model = codec.modelOf(packet);
  if (!model) return;
  if (voices.get(source)?.model !== model) {
    const voice = {model};
    voices.get(source)?.receiver?.close();
    voices.set(source, voice);
    codecWith(model).then(() => { voice.receiver = codec.receiver(rate, {model}); }, error => news.postMessage({problem: error.message}));
  }
  Object.assign(voices.get(source), {heard: performance.now()}).receiver?.push(packet);
}

// The microphone is the clock, since timers are slowed in a hidden tab. Speech is dropped rather than sent late.
function takeMicrophone({data}) {
  for (const packet of sender.push(data))
    if (socket?.readyState === WebSocket.OPEN && socket.bufferedAmount < MOST_BUFFERED) socket.send(packet);
  for (const [source, {receiver, heard}] of voices) {
    const samples = receiver?.play();
    if (samples?.length) sound.postMessage({source, samples}, [samples.buffer]);
    if (!receiver || performance.now() - heard < IDLE_MS) continue;
    receiver.close();
    voices.delete(source);
  }
}

serve({
  async start(...values) {
    [rate, sound, news] = values;
    codec = await codecWith("builtin-2", "encoder");
    sender = codec.sender(rate);
    sound.onmessage = takeMicrophone;
  },

  connect(url, protocols) {
    socket = Object.assign(new WebSocket(url, protocols), {
      binaryType: "arraybuffer",
      onmessage: ({data}) => typeof data === "string" ? news.postMessage(JSON.parse(data)) : takePacket(data),
      onclose: () => news.postMessage({closed: true}),
    });
  },

  ring() {
    if (socket.readyState === WebSocket.OPEN) socket.send("ring");
  },
});
