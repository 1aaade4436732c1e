// The codec in WebAssembly, for browsers, workers and Node. See docs/browser.md.

const STREAM_MODEL = "builtin-2", OPUS_SAMPLES = 3840, FRAME_SECONDS = 0.08;
const ID_AT = 14; // of the model's, both in an Ogg page and in a call's packet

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

const checkedRate = rate => within("rate", rate, 4000, 384000);
const asBytes = data => data instanceof Uint8Array ? data : new Uint8Array(data);
const clock = () => performance.now() / 1000;

// The module's exports and memory. Memory may grow in any call, so a view is never kept.
class Engine {
  handles = new Map(); // by address
  builtins = []; // {name, id, files, address}

  async start(bytes) {
    const calls = ["take_bytes", "take_warning", "take_content", "take_frame", "give_bytes", "give_model", "decode_opus"];
    const host = Object.fromEntries(calls.map(name => [name, (owner, ...rest) => this.handles.get(owner)[name](...rest) ?? 0]));
    // The C library names a few system calls, which only a failed assertion would reach.
    const wasi_snapshot_preview1 = new Proxy({}, {get: (_, name) => () => { throw new Error(`${name} was called`); }});
    const c = this.c = (await WebAssembly.instantiate(bytes, {host, wasi_snapshot_preview1})).instance.exports;
    c._initialize();
    for (let i = 0; c.builtin_name(i); i++)
      this.builtins.push({name: this.text(c.builtin_name(i)), id: this.text(c.builtin_id(i)), files: new Map(), address: c.open_model(i, 0, 0)});
  }

  view(Type, at, length) {
    return new Type(this.c.memory.buffer, at, length);
  }

  copy(Type, at, length) {
    return this.view(Type, at, length).slice();
  }

  text(at) {
    const rest = this.view(Uint8Array, at);
    return new TextDecoder().decode(rest.subarray(0, rest.indexOf(0)));
  }

  check(result) {
    if (result < 0) throw new Error(this.text(this.c.speechcodec_strerror(result)));
    return result;
  }

  builtin(name) {
    const found = this.builtins.find(each => each.name === name);
    if (!found) throw new RangeError(`there is no built-in model ${name}`);
    return found;
  }

  model(name) {
    const {address} = this.builtin(name);
    if (!address) throw Object.assign(new Error(`the weights of ${name} are not loaded`), {missingModel: name});
    return address;
  }

  // For an Ogg page or a call's packet. Returns undefined unless it is a built-in model's.
  modelOf(bytes) {
    const id = Array.from(bytes.subarray(ID_AT, ID_AT + 4), byte => byte.toString(16).padStart(2, "0")).join("");
    return this.builtins.find(each => each.id.slice(0, 8) === id)?.name;
  }

  allocated(at) {
    if (!at) throw new Error("out of memory");
    return at;
  }

  store(array) {
    const at = this.allocated(this.c.malloc(array.byteLength + 1));
    this.view(array.constructor, at, array.length).set(array);
    return at;
  }

  withCopy(array, use) {
    const at = this.store(array);
    try { return use(at); } finally { this.c.free(at); }
  }

  withFloats(count, use) {
    return this.withCopy(new Float32Array(count), use);
  }
}

// Holds an object of the module's until close(). The module calls its methods whose names have an underscore.
class Handle {
  #address;
  #destroy;

  constructor(engine, address, destroy) {
    this.engine = engine;
    this.#address = engine.allocated(address);
    this.#destroy = destroy;
    engine.handles.set(address, this);
  }

  get address() {
    if (!this.#address) throw new Error("the object is closed");
    return this.#address;
  }

  // For the rest of a constructor.
  closeUnless(begin) {
    try { begin(); } catch (error) { this.close(); throw error; }
  }

  close() {
    if (this.engine.handles.delete(this.#address)) this.#destroy(this.#address);
    this.#address = 0;
  }
}

function inPieces(engine, samples, channels, length, take) {
  if (!(samples instanceof Float32Array) || samples.length % channels)
    throw new TypeError("samples must be a Float32Array with a value for each channel in turn");
  for (let start = 0; start < samples.length; start += length * channels) {
    const piece = samples.subarray(start, start + length * channels);
    engine.withCopy(piece, at => engine.check(take(at, piece.length / channels)));
  }
}

const checkedCodebooks = (engine, model, count) => within("codebooks", count, engine.c.fewest_codebooks(engine.model(model)), 16);

// Audio in pieces of any size to a .spch stream.
class Encoder extends Handle {
  #pages = [];
  #ruined = 0;
  #options;

  constructor(engine, rate, {channels = 1, codebooks = 16, denoise = false, model = STREAM_MODEL, warn = console.warn}) {
    const form = [checkedRate(rate), within("channels", channels, 1, 8), checkedCodebooks(engine, model, codebooks)];
    super(engine, engine.c.recording_create(), engine.c.recording_destroy);
    this.#options = {rate, channels, warn};
    this.closeUnless(() => engine.check(engine.c.recording_begin(this.address, engine.model(model), ...form, denoise ? 1 : 0)));
  }

  take_bytes(at, size) {
    this.#pages.push(this.engine.copy(Uint8Array, at, size));
  }

  take_content(content) {
    this.#ruined += content ? FRAME_SECONDS : 0;
  }

  push(samples) {
    const {engine} = this, {rate, channels} = this.#options;
    inPieces(engine, samples, channels, rate, (at, count) => engine.c.recording_push(this.address, at, count));
  }

  finish() {
    this.engine.check(this.engine.c.recording_finish(this.address));
    this.close();
    if (this.#ruined)
      this.#options.warn(`${this.#ruined.toFixed(1)} s of music, tones or overlapping voices will sound wrong; speechd --file keeps them`);
    return concatenate(Uint8Array, this.#pages);
  }
}

// From a FLAC picture block: its kind, type, description, four numbers and data, the second, third and last after their sizes.
function readPicture(block) {
  const numbers = new DataView(block.buffer), after = at => at + 4 + numbers.getUint32(at);
  try {
    const start = after(after(4)) + 16;
    return {type: new TextDecoder().decode(block.subarray(8, after(4))), data: block.subarray(start + 4, after(start))};
  } catch {
    return undefined;
  }
}

function readChapters(tags) {
  const seconds = time => time.split(":").reduce((sum, part) => 60 * sum + Number(part), 0);
  return Object.keys(tags).filter(key => /^CHAPTER\d+$/.test(key))
    .map(key => ({start: seconds(tags[key][0]), title: tags[`${key}NAME`]?.[0] ?? ""}))
    .filter(({start}) => start >= 0 && start < Infinity).sort((a, b) => a.start - b.start);
}

// A .spch file, or several joined.
class Stream extends Handle {
  warnings = [];
  tags = Object.create(null);
  #source;
  #opus;
  #frame;
  #missing;

  constructor(engine, source, rate, {channels = 1, opus}) {
    const c = engine.c, form = [(rate ?? 0) && checkedRate(rate), within("channels", channels, 0, 8)];
    super(engine, c.file_create(source.size, ...form, opus ? 1 : 0), c.file_destroy);
    [this.#source, this.#opus] = [source, opus];
    this.closeUnless(() => {
      this.#describe();
      this.duration = this.#check(c.speechcodec_player_seek(this.#player, Infinity));
      this.#check(c.speechcodec_player_seek(this.#player, 0));
    });
  }

  #describe() {
    const {engine} = this, c = engine.c, reader = c.file_reader(this.address);
    this.#check(c.speechcodec_player_seek(this.#player, 0));
    [this.rate, this.channels] = [c.player_rate(this.#player), c.player_channels(this.#player)];
    c.file_next_frame(this.address);
    c.file_picture(this.address);
    for (let tag = 0; (tag = c.speechcodec_reader_next_tag(reader, tag));) {
      const [key, ...value] = engine.text(tag).split("=");
      (this.tags[key.toUpperCase()] ??= []).push(value.join("="));
    }
    this.chapters = readChapters(this.tags);
    this.codebooks = c.reader_codebooks(reader);
    this.model = engine.text(c.speechcodec_model_name(c.speechcodec_reader_model(reader)));
  }

  give_bytes(offset, at, size) {
    const bytes = this.#source.read(offset, size).subarray(0, size);
    this.engine.view(Uint8Array, at, size).set(bytes);
    return bytes.length;
  }

  // Without its header, a stream is known by the serial number of its pages.
  give_model(at) {
    const name = at ? this.engine.text(at) : this.engine.modelOf(this.#firstPage());
    const builtin = this.engine.builtins.find(each => each.name === name);
    if (builtin && !builtin.address) this.#missing = name;
    return builtin?.address;
  }

  #firstPage() {
    const start = this.#source.read(0, 1 << 17);
    return start.subarray(Math.max(0, new TextDecoder("latin1").decode(start).indexOf("OggS")));
  }

  take_warning(at) {
    const text = this.engine.text(at);
    if (!this.warnings.includes(text)) this.warnings.push(text);
  }

  take_bytes(at, size) {
    this.picture = readPicture(this.engine.copy(Uint8Array, at, size));
  }

  take_frame(codes, codebooks, opus, size, channels) {
    this.#frame = {codes: this.engine.copy(Int16Array, codes, codebooks), opus: size ? this.engine.copy(Uint8Array, opus, size) : undefined, channels};
  }

  decode_opus(packet, size, at, channels, restart) {
    const samples = this.#opus(this.engine.copy(Uint8Array, packet, size), channels, Boolean(restart));
    if (samples?.length !== OPUS_SAMPLES * channels) return -1;
    this.engine.view(Float32Array, at, samples.length).set(samples);
    return OPUS_SAMPLES;
  }

  get #player() {
    return this.engine.c.file_player(this.address);
  }

  #check(result) {
    if (this.#missing) this.engine.model(this.#missing);
    if (result < 0) throw new Error(this.engine.text(this.engine.c.speechcodec_player_error(this.#player)));
    return result;
  }

  seek(seconds) {
    if (!(seconds >= 0)) throw new RangeError("the time must not be negative");
    this.#check(this.engine.c.speechcodec_player_seek(this.#player, seconds));
  }

  // Returns the next `seconds` of audio: less at the end, and then nothing.
  read(seconds = Infinity) {
    const {engine, rate, channels} = this, parts = [];
    engine.withFloats(rate * channels, at => {
      for (let left = Math.round(seconds * rate), count = 1; left > 0 && count > 0; left -= count) {
        count = this.#check(engine.c.speechcodec_player_read_float(this.#player, at, Math.min(left, rate)));
        parts.push(engine.copy(Float32Array, at, count * channels));
      }
    });
    return concatenate(Float32Array, parts);
  }

  // Yields each frame from the one that holds a time. It does not move the place of read().
  *frames(start = 0) {
    const {engine} = this;
    engine.check(engine.c.speechcodec_reader_seek(engine.c.file_reader(this.address), start));
    while (engine.check(engine.c.file_next_frame(this.address))) yield this.#frame;
  }

  // Returns an Int16Array for each frame of the file, and goes back to its start.
  codes() {
    this.seek(0);
    return Array.from(this.frames(), frame => frame.codes);
  }
}

// Mono audio to the packets of a call.
class Sender extends Handle {
  #packets = [];
  #piece;

  constructor(engine, rate, {codebooks = 16, repeats = 2, bundled = 0, sendsPauses = false, denoise = false, model = STREAM_MODEL}) {
    const how = [checkedCodebooks(engine, model, codebooks), within("repeats", repeats, 0, 8), within("bundled", bundled, 0, 8 - repeats)];
    const piece = Math.floor(checkedRate(rate) / 100), source = Math.floor(Math.random() * 2 ** 32);
    super(engine, engine.c.talker_create(...how, sendsPauses ? 1 : 0), engine.c.talker_destroy);
    this.#piece = piece;
    this.closeUnless(() => engine.check(engine.c.talker_begin(this.address, engine.model(model), rate, denoise ? 1 : 0, source)));
  }

  take_bytes(at, size) {
    this.#packets.push(this.engine.copy(Uint8Array, at, size));
  }

  // Returns the packets that are now due.
  push(samples, now = clock()) {
    inPieces(this.engine, samples, 1, this.#piece, (at, count) => this.engine.c.talker_push(this.address, at, count, now));
    return this.#packets.splice(0);
  }
}

// One sender's packets, in any order and with losses, to mono audio.
class Receiver extends Handle {
  #room;

  constructor(engine, rate, {model = STREAM_MODEL}) {
    super(engine, engine.c.receiver_create(engine.model(model), checkedRate(rate)), engine.c.speechcodec_receiver_destroy);
    this.#room = Math.ceil(rate * FRAME_SECONDS);
  }

  get talking() {
    return Boolean(this.engine.c.receiver_is_talking(this.address));
  }

  // Returns false if the packet came too late, or is null.
  push(packet, now = clock()) {
    const {engine} = this, bytes = asBytes(packet ?? []);
    return Boolean(packet && engine.withCopy(bytes, at => engine.check(engine.c.speechcodec_receive(this.address, at, bytes.length, now))));
  }

  // Returns the audio that is due.
  play(now = clock()) {
    const {engine} = this, parts = [];
    engine.withFloats(this.#room, at => {
      for (let count; (count = engine.check(engine.c.speechcodec_receiver_play(this.address, at, now)));)
        parts.push(engine.copy(Float32Array, at, count));
    });
    return concatenate(Float32Array, parts);
  }
}

class Codec {
  #engine;

  constructor(engine) {
    this.#engine = engine;
  }

  // Gives engine.wasm the files of a built-in model, by their names. Later calls may add more.
  addWeights(name, files) {
    const engine = this.#engine, builtin = engine.builtin(name), all = new Map(builtin.files);
    for (const [file, data] of Object.entries(files))
      all.set(file, [engine.store(new TextEncoder().encode(`${file}\0`)), engine.store(asBytes(data)), data.byteLength]);
    const address = engine.withCopy(Uint32Array.from([...all.values()].flat()), at => engine.c.open_model(engine.builtins.indexOf(builtin), at, all.size));
    if (!address) throw new Error(`these are not the files of ${name}`);
    Object.assign(builtin, {address, files: all});
  }

  modelOf(packet) {
    return this.#engine.modelOf(asBytes(packet));
  }

  encoder(rate, options = {}) {
    return new Encoder(this.#engine, rate, options);
  }

  sender(rate, options = {}) {
    return new Sender(this.#engine, rate, options);
  }

  receiver(rate, options = {}) {
    return new Receiver(this.#engine, rate, options);
  }

  open(source, rate, options = {}) {
    if (source.read) return new Stream(this.#engine, source, rate, options);
    const bytes = new Uint8Array(asBytes(source));
    return this.open({size: bytes.length, read: (offset, size) => bytes.subarray(offset, offset + size)}, rate, options);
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

  decode(source, rate, options) {
    const stream = this.open(source, rate, options);
    try {
      return {samples: stream.read(), rate: stream.rate, channels: stream.channels, warnings: stream.warnings};
    } finally {
      stream.close();
    }
  }

  // Returns `columns` spectra of size / 2 levels in dB, evenly spaced over mono `samples`.
  spectrogram(samples, columns, size = 1024) {
    const engine = this.#engine, half = within("size / 2", size / 2, 2, 4096);
    const window = Float32Array.from({length: size}, (_, i) => Math.sin(Math.PI * i / size) ** 2 * 4 / size);
    return engine.withFloats(2 * size + 2, at => {
      const fft = engine.allocated(engine.c.speechcodec__fft_create(size));
      const input = engine.view(Float32Array, at, size), bins = engine.view(Float32Array, at + 4 * size, size);
      const spectra = Array.from({length: columns}, (_, column) => {
        const start = Math.round((column + 0.5) * samples.length / columns) - half, levels = new Float32Array(half);
        for (let i = 0; i < size; i++) input[i] = window[i] * (samples[start + i] ?? 0);
        engine.c.speechcodec__fft_to_bins(fft, bins.byteOffset, at);
        return levels.map((_, i) => 10 * Math.log10(bins[2 * i] ** 2 + bins[2 * i + 1] ** 2 + 1e-20));
      });
      engine.c.free(fft);
      return spectra;
    });
  }
}

async function download(address) {
  if (globalThis.process?.versions?.node && !/^https?:/.test(address)) {
    const {readFile} = await import(/* webpackIgnore: true */ "node:fs/promises");
    return readFile(/^file:/.test(address) ? new URL(address) : address);
  }
  const reply = await fetch(address);
  if (!reply.ok) throw new Error(`cannot fetch ${address}: ${reply.status}`);
  return reply.arrayBuffer();
}

// `source` is the module's URL or its bytes, or in Node its path.
export async function load(source = new URL("speechcodec.wasm", import.meta.url)) {
  const engine = new Engine();
  await engine.start(typeof source === "string" || source instanceof URL ? await download(source) : source);
  return new Codec(engine);
}
