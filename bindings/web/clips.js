// What the static page and the daemon's share: getting a clip, and showing results.

const BITS_PER_CODEBOOK = 125, MOST_SECONDS = 120, RATE = 48000;

export const $ = id => document.getElementById(id);

export function tell(text, failed = false) {
  $("message").textContent = text;
  $("message").classList.toggle("failed", failed);
}

export const guarded = action => async event => {
  try { await action(event); } catch (error) { tell(error.message, true); }
};

export function show(id, attribute, blob) {
  URL.revokeObjectURL($(id)[attribute]);
  $(id)[attribute] = URL.createObjectURL(blob);
}

export function describe({seconds, cut}, bytes) {
  return `${cut ? "The first " : ""}${seconds.toFixed(1)} s in ${bytes} bytes` +
         (seconds ? `: ${Math.round(8 * bytes / seconds)} bit/s as stored.` : ".");
}

export function asWav({samples, channels, rate}) {
  const integers = new Int16Array(samples.length).map((_, i) => Math.round(32767 * Math.max(-1, Math.min(1, samples[i]))));
  const words = (...values) => new Uint32Array(values);
  const format = words(16, 1 + (channels << 16), rate, 2 * channels * rate, 2 * channels + (16 << 16));
  const parts = ["RIFF", words(36 + integers.byteLength), "WAVEfmt ", format, "data", words(integers.byteLength), integers];
  return new Blob(parts, {type: "audio/wav"});
}

// The name counts too, since a stream plays even if its header is lost.
async function isStream(blob) {
  return await blob.slice(28, 32).text() === "SPCH" || /\.spch$/i.test(blob.name ?? "");
}

async function readClip(blob) {
  const audio = await new OfflineAudioContext(1, 1, RATE).decodeAudioData(await blob.arrayBuffer())
    .catch(() => { throw new Error("This browser cannot read that as audio."); });
  const channels = Math.min(audio.numberOfChannels, 8), length = Math.min(audio.length, MOST_SECONDS * RATE);
  const planes = Array.from({length: channels}, (_, channel) => audio.getChannelData(channel));
  const samples = new Float32Array(length * channels).map((_, i) => planes[i % channels][Math.floor(i / channels)]);
  return {samples, channels, rate: RATE, seconds: length / RATE, cut: length < audio.length};
}

function recordOnClick(take) {
  let recorder;
  $("record").onclick = guarded(async () => {
    if (recorder) return recorder.stop();
    if (!navigator.mediaDevices) throw new Error("Browsers record only on localhost or over HTTPS.");
    const microphone = await navigator.mediaDevices.getUserMedia({audio: true});
    recorder = new MediaRecorder(microphone);
    recorder.ondataavailable = guarded(event => {
      microphone.getTracks().forEach(track => track.stop());
      recorder = undefined;
      $("record").textContent = "Record";
      return take(event.data);
    });
    recorder.start();
    $("record").textContent = "Stop";
    tell("Recording…");
  });
}

// Calls takeClip() with decoded audio, takeStream() with a .spch blob, and recode() when the bit rate changes.
export function acceptInput({takeClip, takeStream, recode}) {
  const take = async blob => blob && (await isStream(blob) ? takeStream(blob) : takeClip(await readClip(blob)));
  const showRate = () => { $("rate").value = `${$("codebooks").value * BITS_PER_CODEBOOK} bit/s`; };
  $("codebooks").oninput = showRate;
  $("codebooks").onchange = guarded(recode);
  $("file").onchange = guarded(event => take(event.target.files[0]));
  $("sample").onclick = guarded(async () => take(await (await fetch("sample.flac")).blob()));
  document.ondragover = event => { event.preventDefault(); $("drop").classList.add("over"); };
  document.ondragleave = () => $("drop").classList.remove("over");
  document.ondrop = guarded(event => {
    event.preventDefault();
    $("drop").classList.remove("over");
    return take(event.dataTransfer.files[0]);
  });
  recordOnClick(take);
  showRate();
}
