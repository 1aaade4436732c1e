// Plays a stream of any length through Web Audio, by decoding a little ahead.

import {$, tell} from "./clips.js";

// A hidden tab's timers fire only once a second.
const PIECE_SECONDS = 0.5, AHEAD_SECONDS = 2, TICK_MS = 100;
export const PLAYED_RATE = 48000;

function clock(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, seconds / 60 % 60, seconds % 60].map(Math.floor);
  const two = number => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(rest)}`;
}

export class Player {
  #context;
  #stream;
  #timer;
  #queued = new Set();
  #origin; // the context's time at which the stream would have begun
  #decoded; // seconds
  #position = 0;

  constructor() {
    $("play").onclick = () => this.#timer ? this.#pause() : this.#play();
    $("position").oninput = () => {
      const playing = this.#timer, target = $("position").valueAsNumber;
      this.#pause();
      this.#show(target);
      if (playing && target < this.#stream.duration) this.#play();
    };
  }

  // Takes over `stream`, which may be undefined.
  load(stream) {
    this.#pause();
    this.#stream?.close();
    this.#stream = stream;
    $("player").hidden = !stream;
    if (!stream) return;
    $("position").max = stream.duration;
    this.#show(0);
  }

  #show(seconds) {
    $("position").value = this.#position = seconds;
    $("time").value = `${clock(seconds)} / ${clock(this.#stream.duration)}`;
  }

  #play() {
    this.#context ??= new AudioContext({sampleRate: PLAYED_RATE});
    this.#context.resume();
    this.#decoded = this.#position < this.#stream.duration ? this.#position : 0;
    this.#stream.seek(this.#decoded);
    this.#origin = -Infinity;
    this.#show(this.#decoded);
    this.#timer = setInterval(() => this.#tick(), TICK_MS);
    $("play").textContent = "Pause";
  }

  #pause() {
    this.#timer = clearInterval(this.#timer);
    this.#queued.forEach(source => source.stop());
    this.#queued.clear();
    $("play").textContent = "Play";
  }

  #queue(samples) {
    const context = this.#context, buffer = context.createBuffer(1, samples.length, PLAYED_RATE);
    buffer.copyToChannel(samples, 0);
    const source = new AudioBufferSourceNode(context, {buffer});
    source.connect(context.destination);
    source.onended = () => this.#queued.delete(source);
    // At the start, or after running dry, the piece begins shortly, and on a whole sample.
    if (this.#origin + this.#decoded < context.currentTime)
      this.#origin = Math.ceil((context.currentTime + 0.05) * PLAYED_RATE) / PLAYED_RATE - this.#decoded;
    source.start(this.#origin + this.#decoded);
    this.#queued.add(source);
    this.#decoded += samples.length / PLAYED_RATE;
  }

  #tick() {
    const heard = () => Math.min(this.#context.currentTime - this.#origin, this.#decoded);
    try {
      for (let count = 0; count * PIECE_SECONDS < AHEAD_SECONDS && this.#decoded - heard() < AHEAD_SECONDS; count++) {
        const samples = this.#stream.read(PIECE_SECONDS);
        if (samples.length) this.#queue(samples);
      }
    } catch (error) {
      tell(error.message, true);
      return this.#pause();
    }
    this.#show(this.#queued.size ? Math.max(this.#position, heard()) : this.#stream.duration);
    if (!this.#queued.size) this.#pause();
  }
}
