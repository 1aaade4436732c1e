// <speechcodec-player>: plays a .spch stream of any length. A worker decodes it into a media element,
// so the browser itself keeps the pitch at any speed, and plays on behind a locked screen.

import {Background} from "./background.js";
import {clock, element} from "./dom.js";
import {TYPE} from "./mp4.js";

const PIECE_SECONDS = 1, AHEAD_SECONDS = 20, BEHIND_SECONDS = 20, JUMP_SECONDS = 15, NEAR_END_SECONDS = 2;
const SPEEDS = [0.5, 0.75, 1, 1.25, 1.5, 1.75, 2, 2.5, 3];
const Source = globalThis.MediaSource ?? globalThis.ManagedMediaSource;

const next = (target, ...names) => new Promise(resolve => {
  const listening = new AbortController();
  names.forEach(name => target.addEventListener(name, () => resolve(listening.abort()), {signal: listening.signal}));
});

// A browser may deny a page its storage, and the player then only forgets.
function stored(key, value) {
  try {
    return value === undefined ? Number(localStorage.getItem(`speechcodec:${key}`)) : localStorage.setItem(`speechcodec:${key}`, value);
  } catch {
    return 0;
  }
}

export const savedPosition = key => stored(`at:${key}`);

class Player extends HTMLElement {
  static observedAttributes = ["src"];
  audio = element("audio", {disableRemotePlayback: true});
  #parts = {
    cover: element("img", {alt: "Cover", hidden: true}), title: element("b"), artist: element("small"), time: element("output"),
    position: element("input", {type: "range", min: 0, step: "any", value: 0, ariaLabel: "Position"}),
    back: element("button", {}, `−${JUMP_SECONDS} s`), play: element("button", {}, "Play"), ahead: element("button", {}, `+${JUMP_SECONDS} s`),
    speed: element("select", {ariaLabel: "Speed"}, ...SPEEDS.map(speed => new Option(`${speed}×`, speed))),
    problem: element("p", {role: "status"}), chapters: element("ol"),
  };
  #worker;
  #key; // of the saved position; undefined until that has been restored
  #facts = {duration: 0, chapters: []};

  constructor() {
    super();
    const parts = this.#parts, {audio} = this, row = (...children) => element("div", {className: "row"}, ...children);
    for (const [id, part] of Object.entries(parts)) part.id = id;
    this.attachShadow({mode: "open"}).append(
      element("link", {rel: "stylesheet", href: new URL("player.css", import.meta.url)}), audio,
      element("header", {}, parts.cover, element("div", {}, parts.title, parts.artist)), row(parts.position, parts.time),
      row(parts.back, parts.play, parts.ahead, parts.speed), parts.problem, parts.chapters);
    parts.play.onclick = () => audio.paused ? this.#play() : audio.pause();
    parts.back.onclick = () => this.#seek(audio.currentTime - JUMP_SECONDS);
    parts.ahead.onclick = () => this.#seek(audio.currentTime + JUMP_SECONDS);
    parts.position.oninput = () => this.#seek(parts.position.valueAsNumber);
    parts.speed.value = audio.defaultPlaybackRate = SPEEDS.find(speed => speed === stored("speed")) ?? 1;
    parts.speed.onchange = () => stored("speed", audio.defaultPlaybackRate = audio.playbackRate = Number(parts.speed.value));
    audio.ontimeupdate = audio.onseeking = audio.onpause = audio.onratechange = () => this.#showPosition();
    audio.onplay = () => this.#takeLockScreen();
  }

  async attributeChangedCallback(_name, _old, address) {
    if (!address) return;
    const url = new URL(address, document.baseURI), fetching = fetch(url).then(reply => {
      if (!reply.ok) throw new Error(`Cannot fetch ${address}: ${reply.status}`);
      return reply.blob();
    });
    await this.open(fetching, url.href, url.pathname.split("/").pop()).catch(error => this.#complain(error.message));
  }

  disconnectedCallback() {
    queueMicrotask(() => this.isConnected || this.close());
  }

  close() {
    this.#worker?.close();
    this.#key = this.#worker = undefined;
    URL.revokeObjectURL(this.audio.src);
    this.audio.removeAttribute("src");
    this.audio.load();
  }

  // Takes a Blob, or a promise of one. Returns the stream's title, duration and warnings.
  async open(blob, key, name) {
    this.close();
    if (!Source?.isTypeSupported(TYPE)) throw new Error("This browser lacks Media Source with FLAC.");
    const worker = this.#worker = new Background("decoding-worker.js"), facts = await worker.call("open", await blob);
    const source = new Source(), start = savedPosition(key);
    this.#describe(this.#facts = {...facts, title: facts.tags.TITLE?.[0] ?? name});
    this.audio.src = URL.createObjectURL(source);
    await next(source, "sourceopen");
    const buffer = source.addSourceBuffer(TYPE), ready = next(this.audio, "loadedmetadata");
    source.duration = facts.duration;
    buffer.appendBuffer(facts.header);
    await Promise.all([next(buffer, "updateend"), ready]);
    this.#key = key;
    this.#seek(start < facts.duration - NEAR_END_SECONDS ? start : 0);
    this.#feed(worker, source, buffer).catch(error => worker === this.#worker && this.#complain(error.message));
    return this.#facts;
  }

  // Keeps a window of audio around the position, and starts another when that leaves it.
  async #feed(worker, source, buffer) {
    const {audio} = this, drop = (start, end) => (buffer.remove(start, end), next(buffer, "updateend"));
    for (let first = Infinity, end = -Infinity, ended = false; worker === this.#worker;) {
      const now = audio.currentTime;
      if (now < first || now > end + PIECE_SECONDS) {
        await drop(0, Infinity);
        [first, end, ended] = [Math.max(0, now - 0.1), now, false];
        await worker.call("seek", first);
      } else if (now - first > 2 * BEHIND_SECONDS) {
        await drop(0, (first = now - BEHIND_SECONDS) - PIECE_SECONDS);
      } else if (!ended && end - now < AHEAD_SECONDS) {
        const piece = await worker.call("read", PIECE_SECONDS);
        [end, ended] = [piece.end, !piece.bytes];
        this.#complain(...piece.warnings.slice(0, 3).map(text => `Warning: ${text}.`));
        if (piece.bytes) await (buffer.appendBuffer(piece.bytes), next(buffer, "updateend"));
      } else {
        if (ended && source.readyState === "open") source.endOfStream();
        await next(audio, "timeupdate", "seeking", "waiting", "emptied");
      }
    }
  }

  #complain(...texts) {
    this.#parts.problem.textContent = texts.join(" ");
  }

  #play() {
    this.audio.play().catch(error => error.name === "AbortError" || this.#complain(error.message));
  }

  #seek(seconds) {
    this.audio.currentTime = Math.max(0, Math.min(seconds, this.#facts.duration - 0.01));
  }

  get #chapter() {
    return this.#facts.chapters.findLastIndex(({start}) => start <= this.audio.currentTime + 0.01);
  }

  #describe({title, tags, picture, chapters, duration}) {
    const parts = this.#parts;
    URL.revokeObjectURL(parts.cover.src);
    parts.cover.hidden = !/^image\/(png|jpeg|gif|webp)$/.test(picture?.type);
    if (!parts.cover.hidden) parts.cover.src = URL.createObjectURL(new Blob([picture.data], {type: picture.type}));
    parts.title.textContent = title;
    parts.artist.textContent = tags.ARTIST?.join(", ") ?? "";
    parts.position.max = duration;
    parts.chapters.replaceChildren(...chapters.map(({start, title}, i) => element("li", {},
      element("button", {onclick: () => this.#seek(start)}, title || `Chapter ${i + 1}`, element("time", {}, clock(start))))));
    this.#complain();
    this.#showPosition();
  }

  #showPosition() {
    const parts = this.#parts, {currentTime, paused, playbackRate} = this.audio, {duration} = this.#facts, chapter = this.#chapter;
    parts.position.value = currentTime;
    parts.time.value = `${clock(currentTime)} / ${clock(duration)}`;
    parts.play.textContent = paused ? "Play" : "Pause";
    parts.chapters.querySelectorAll("button").forEach((button, i) => { button.ariaCurrent = i === chapter; });
    if (this.#key) stored(`at:${this.#key}`, currentTime);
    if (!paused) navigator.mediaSession?.setPositionState({duration, playbackRate, position: Math.min(currentTime, duration)});
  }

  #takeLockScreen() {
    this.#showPosition();
    if (!navigator.mediaSession) return;
    const {audio} = this, {title, tags, chapters} = this.#facts, {cover, artist} = this.#parts;
    navigator.mediaSession.metadata = new MediaMetadata({title, artist: artist.textContent, album: tags.ALBUM?.[0] ?? "", artwork: cover.hidden ? [] : [{src: cover.src}]});
    const step = by => chapters.length ? () => this.#seek(chapters[this.#chapter + by]?.start ?? (by < 0 ? 0 : audio.currentTime)) : null;
    const actions = {
      play: () => this.#play(), pause: () => audio.pause(), seekto: ({seekTime}) => this.#seek(seekTime), previoustrack: step(-1), nexttrack: step(1),
      seekbackward: ({seekOffset}) => this.#seek(audio.currentTime - (seekOffset ?? JUMP_SECONDS)),
      seekforward: ({seekOffset}) => this.#seek(audio.currentTime + (seekOffset ?? JUMP_SECONDS)),
    };
    for (const [action, handler] of Object.entries(actions)) navigator.mediaSession.setActionHandler(action, handler);
  }
}

customElements.define("speechcodec-player", Player);

// A script tag that names a stream becomes a player of it.
for (const script of document.querySelectorAll("script[data-stream]")) {
  const player = new Player();
  player.setAttribute("src", script.dataset.stream);
  script.replaceWith(player);
}
