// The player's worker: a stream, read a little at a time, to pieces for a media element.

import {serve} from "./background.js";
import {RATE, fragment, header} from "./mp4.js";
import {Music} from "./music.js";
import {openStream} from "./weights.js";

const PAGE = 1 << 17, MOST_PAGES = 4;
const music = new Music();
let stream, position;

function sourceOf(blob) {
  const pages = new Map();
  return {size: blob.size, read(offset) {
    const start = offset - offset % PAGE;
    if (!pages.has(start)) pages.set(start, new Uint8Array(new FileReaderSync().readAsArrayBuffer(blob.slice(start, start + PAGE))));
    if (pages.size > MOST_PAGES) pages.delete(pages.keys().next().value);
    return pages.get(start).subarray(offset - start);
  }};
}

serve({
  async open(blob) {
    stream = await openStream(sourceOf(blob), RATE, {channels: 2, opus: music.opus});
    const {duration, tags, chapters, picture, warnings} = stream;
    return {duration, tags, chapters, picture, warnings, header: header(stream.channels)};
  },

  async seek(seconds) {
    position = Math.floor(seconds * RATE);
    await music.seek(stream, position / RATE);
    stream.seek(position / RATE);
  },

  // `bytes` is undefined at the end.
  async read(seconds) {
    await music.prepare(seconds);
    const samples = stream.read(seconds), start = position;
    position += samples.length / stream.channels;
    return {bytes: samples.length ? await fragment(samples, stream.channels, start) : undefined, end: position / RATE, warnings: stream.warnings};
  },
});
