// Kept music, through the browser's own Opus decoder. That answers later and the player cannot wait,
// so a second reader runs ahead of it, and has each packet decoded before it is asked for.

const RATE = 48000, FRAME_SECONDS = 0.08;
// The player starts a second before the time that is sought, and reads a few frames ahead.
const PRE_ROLL_SECONDS = 1, AHEAD_SECONDS = 0.5, MOST_READY = 64;

function interleaved(audio) {
  const channels = audio.numberOfChannels, plane = new Float32Array(audio.numberOfFrames), all = new Float32Array(plane.length * channels);
  for (let channel = 0; channel < channels; channel++) {
    audio.copyTo(plane, {planeIndex: channel, format: "f32-planar"});
    plane.forEach((sample, i) => { all[i * channels + channel] = sample; });
  }
  audio.close();
  return all;
}

export class Music {
  #frames;
  #owed = 0; // seconds that the second reader has yet to cover
  #ready = [];
  #decoder;
  #finish;
  #count = 0;

  // For codec.open(). Without a decoder, the stream plays its codes and warns.
  opus = globalThis.AudioDecoder && (packet => {
    const place = this.#ready.findIndex(each => each.packet.length === packet.length && each.packet.every((byte, i) => byte === packet[i]));
    return this.#ready.splice(0, place + 1).pop()?.samples;
  });

  #endRun() {
    if (this.#decoder?.state === "configured") this.#decoder.close();
    this.#decoder = undefined;
  }

  #decode(packet, channels) {
    if (this.#decoder?.state !== "configured") {
      this.#decoder = new AudioDecoder({output: audio => this.#finish(interleaved(audio)), error: () => this.#finish()});
      this.#decoder.configure({codec: "opus", sampleRate: RATE, numberOfChannels: channels});
    }
    const timestamp = Math.round(1e6 * FRAME_SECONDS * this.#count++);
    this.#decoder.decode(new EncodedAudioChunk({type: "key", timestamp, data: packet}));
    return new Promise(resolve => { this.#finish = resolve; });
  }

  // Call it before the stream seeks.
  seek(stream, seconds) {
    this.#endRun();
    this.#ready = [];
    this.#owed = 0;
    this.#frames = stream.frames(Math.max(0, seconds - PRE_ROLL_SECONDS));
    return this.prepare(Math.min(seconds, PRE_ROLL_SECONDS) + AHEAD_SECONDS);
  }

  // Call it before the stream reads as much.
  async prepare(seconds) {
    for (this.#owed += seconds; this.opus && this.#owed > 0; this.#owed -= FRAME_SECONDS) {
      const {opus: packet, channels} = this.#frames.next().value ?? {};
      if (packet) this.#ready.push({packet, samples: await this.#decode(packet, channels)});
      else this.#endRun();
    }
    this.#ready.splice(0, this.#ready.length - MOST_READY);
  }
}
