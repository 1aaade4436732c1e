// The codec in WebAssembly, for browsers, workers and Node. See docs/browser.md.

const STREAM_MODEL = "builtin-2";

function concatenate(Type, parts) {
  const whole = new Type(parts.reduce((sum, part) => sum + part.length, 0));
  parts.reduce((at, part) => (whole.set(part, at), at + part.length), 0);
  return whole;
}

function within(name, value, least, most) {
  if (!Number.isInteger(value) || value < least || value > most)
    throw new RangeError(`${name} must be a whole number from ${least} to ${most}, not ${value}`);
  return value;
}

// The module's exports and memory. Memory may grow in any call, so a view is never kept.
class Engine {
  callbacks = new Map(); // by the address of a recorder or a file

  async start(bytes) {
    const host = {
      take_bytes: (owner, at, size) => (this.callbacks.get(owner)(this.view(Uint8Array, at, size).slice()), 0),
      take_warning: (owner, at) => this.callbacks.get(owner)(this.text(at)),
    };
    // The C library names a few system calls, which only a failed assertion would reach.
    const wasi_snapshot_preview1 = new Proxy({}, {get: (_, name) => () => { throw new Error(`${name} was called`); }});
    this.c = (await WebAssembly.instantiate(bytes, {host, wasi_snapshot_preview1})).instance.exports;
    this.c._initialize();
  }

  view(Type, at, length) {
    return new Type(this.c.memory.buffer, at, length);
  }

  text(at) {
    const rest = this.view(Uint8Array, at);
    return new TextDecoder().decode(rest.subarray(0, rest.indexOf(0)));
  }

  check(result) {
    if (result < 0) throw new Error(this.text(this.c.speechcodec_strerror(result)));
    return result;
  }

  modelName(model) {
    return this.text(this.c.speechcodec_model_name(model));
  }

  model(name) {
    for (let index = 0, model; (model = this.c.builtin_model(index)); index++)
      if (this.modelName(model) === name) return model;
    throw new RangeError(`there is no built-in model ${name}`);
  }

  allocated(at) {
    if (!at) throw new Error("out of memory");
    return at;
  }

  withFloats(count, use) {
    const at = this.allocated(this.c.malloc(4 * count));
    try { return use(at); } finally { this.c.free(at); }
  }
}

// Holds an object of the module's until close().
class Handle {
  #address;
  #destroy;

  constructor(engine, address, destroy, callback) {
    this.engine = engine;
    this.#address = engine.allocated(address);
    this.#destroy = destroy;
    engine.callbacks.set(address, callback);
  }

  get address() {
    if (!this.#address) throw new Error("the object is closed");
    return this.#address;
  }

  close() {
    if (this.engine.callbacks.delete(this.#address)) this.#destroy(this.#address);
    this.#address = 0;
  }
}

// Audio in pieces of any size to a .spch stream.
class Encoder extends Handle {
  #pages = [];
  #rate;
  #channels;

  constructor(engine, rate, {channels = 1, codebooks = 16, denoise = false, model = STREAM_MODEL}) {
    const codec = engine.model(model), fewest = engine.c.fewest_codebooks(codec);
    const form = [within("rate", rate, 4000, 384000), within("channels", channels, 1, 8), within("codebooks", codebooks, fewest, 16)];
    super(engine, engine.c.recorder_create(), engine.c.recorder_destroy, page => this.#pages.push(page));
    [this.#rate, this.#channels] = form;
    const result = engine.c.recorder_begin(this.address, codec, ...form, denoise ? 1 : 0);
    if (result < 0) this.close();
    engine.check(result);
  }

  push(samples) {
    if (!(samples instanceof Float32Array) || samples.length % this.#channels)
      throw new TypeError("samples must be a Float32Array with a value for each channel in turn");
    const engine = this.engine, second = this.#rate * this.#channels;
    for (let start = 0; start < samples.length; start += second) {
      const piece = samples.subarray(start, start + second);
      engine.withFloats(piece.length, at => {
        engine.view(Float32Array, at, piece.length).set(piece);
        engine.check(engine.c.recorder_push(this.address, at, piece.length / this.#channels));
      });
    }
  }

  finish() {
    this.engine.check(this.engine.c.recorder_finish(this.address));
    this.close();
    return concatenate(Uint8Array, this.#pages);
  }
}

// A .spch file, or several joined, as mono audio.
class Stream extends Handle {
  warnings = [];
  #frames = [];

  constructor(engine, bytes, rate) {
    const c = engine.c, wanted = rate === undefined || rate === null ? 0 : within("rate", rate, 4000, 384000);
    super(engine, c.file_create(bytes.length, wanted), c.file_destroy, given => {
      if (typeof given !== "string") this.#frames.push(new Int16Array(given.buffer));
      else if (!this.warnings.includes(given)) this.warnings.push(given);
    });
    try {
      engine.view(Uint8Array, c.file_bytes(this.address), bytes.length).set(bytes);
      this.seek(0);
      this.rate = c.player_rate(this.#player);
      this.codebooks = c.player_codebooks(this.#player);
      this.model = engine.modelName(c.player_model(this.#player));
      this.duration = this.#check(c.speechcodec_player_seek(this.#player, Infinity));
      this.seek(0);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  get #player() {
    return this.engine.c.file_player(this.address);
  }

  #check(result) {
    if (result < 0) throw new Error(this.engine.text(this.engine.c.speechcodec_player_error(this.#player)));
    return result;
  }

  seek(seconds) {
    if (!(seconds >= 0)) throw new RangeError("the time must not be negative");
    this.#check(this.engine.c.speechcodec_player_seek(this.#player, seconds));
  }

  // Returns the next `seconds` of audio: less at the end, and then nothing.
  read(seconds = Infinity) {
    const {engine, rate} = this, parts = [];
    engine.withFloats(rate, at => {
      for (let left = Math.round(seconds * rate), count = 1; left > 0 && count > 0; left -= count) {
        count = this.#check(engine.c.speechcodec_player_read_float(this.#player, at, Math.min(left, rate)));
        parts.push(engine.view(Float32Array, at, count).slice());
      }
    });
    return concatenate(Float32Array, parts);
  }

  // Returns an Int16Array for each frame of the file, and goes back to its start.
  codes() {
    this.seek(0);
    this.engine.check(this.engine.c.file_codes(this.address));
    return this.#frames.splice(0);
  }
}

class Codec {
  #engine;

  constructor(engine) {
    this.#engine = engine;
  }

  encoder(rate, options = {}) {
    return new Encoder(this.#engine, rate, options);
  }

  open(bytes, rate) {
    return new Stream(this.#engine, bytes instanceof Uint8Array ? bytes : new Uint8Array(bytes), rate);
  }

  encode(samples, rate, options) {
    const encoder = this.encoder(rate, options);
    try {
      encoder.push(samples);
      return encoder.finish();
    } finally {
      encoder.close();
    }
  }

  decode(bytes, rate) {
    const stream = this.open(bytes, rate);
    try {
      return {samples: stream.read(), rate: stream.rate, warnings: stream.warnings};
    } finally {
      stream.close();
    }
  }

  // Returns `columns` spectra of size / 2 levels in dB, evenly spaced over mono `samples`.
  spectrogram(samples, columns, size = 1024) {
    const engine = this.#engine, half = within("size / 2", size / 2, 2, 4096);
    const window = Float32Array.from({length: size}, (_, i) => Math.sin(Math.PI * i / size) ** 2 * 4 / size);
    return engine.withFloats(2 * size + 2, at => {
      const fft = engine.allocated(engine.c.fft_create(size));
      const input = engine.view(Float32Array, at, size), bins = engine.view(Float32Array, at + 4 * size, size);
      const spectra = Array.from({length: columns}, (_, column) => {
        const start = Math.round((column + 0.5) * samples.length / columns) - half, levels = new Float32Array(half);
        for (let i = 0; i < size; i++) input[i] = window[i] * (samples[start + i] ?? 0);
        engine.c.fft_to_bins(fft, bins.byteOffset, at);
        return levels.map((_, i) => 10 * Math.log10(bins[2 * i] ** 2 + bins[2 * i + 1] ** 2 + 1e-20));
      });
      engine.c.free(fft);
      return spectra;
    });
  }
}

// `source` is the module's URL or its bytes.
export async function load(source = new URL("speechcodec.wasm", import.meta.url)) {
  if (typeof source === "string" || source instanceof URL) {
    const reply = await fetch(source);
    if (!reply.ok) throw new Error(`cannot fetch ${source}: ${reply.status}`);
    source = await reply.arrayBuffer();
  }
  const engine = new Engine();
  await engine.start(source);
  return new Codec(engine);
}
