// Wraps samples as uncompressed FLAC in fragmented MP4, since Media Source takes no plain samples.

export const RATE = 48000, TYPE = 'audio/mp4; codecs="flac"';
const BLOCK = 4000;

const u16 = value => [value >> 8 & 255, value & 255];
const u32 = value => [...u16(value >>> 16), ...u16(value)];
const zeros = count => Array(count).fill(0);
const letters = text => [...text].map(letter => letter.charCodeAt(0));
const box = (name, ...parts) => [...u32(8 + parts.flat().length), ...letters(name), ...parts.flat()];
const UNIT_MATRIX = [1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30].flatMap(u32);

export function header(channels) {
  const streamInfo = [0x80, 0, 0, 34, u16(16), u16(BLOCK), zeros(6), u32(RATE << 12 | channels - 1 << 9 | 15 << 4), zeros(20)].flat();
  const entry = box("fLaC", zeros(6), u16(1), zeros(8), u16(channels), u16(16), zeros(4), u32(RATE << 16), box("dfLa", zeros(4), streamInfo));
  const tables = box("stbl", box("stsd", zeros(4), u32(1), entry), box("stts", zeros(8)), box("stsc", zeros(8)), box("stsz", zeros(12)), box("stco", zeros(8)));
  const media = box("mdia", box("mdhd", zeros(12), u32(RATE), zeros(4), u16(0x55C4), zeros(2)), box("hdlr", zeros(8), letters("soun"), zeros(13)),
                    box("minf", box("smhd", zeros(8)), box("dinf", box("dref", zeros(4), u32(1), box("url ", u32(1)))), tables));
  const track = box("trak", box("tkhd", u32(3), zeros(8), u32(1), zeros(20), u16(256), zeros(2), UNIT_MATRIX, zeros(8)), media);
  const movie = box("mvhd", zeros(12), u32(RATE), zeros(4), u32(1 << 16), u16(256), zeros(10), UNIT_MATRIX, zeros(24), u32(2));
  return Uint8Array.from([...box("ftyp", letters("iso5"), zeros(4), letters("iso5iso6mp41")),
                          ...box("moov", movie, track, box("mvex", box("trex", zeros(4), u32(1), u32(1), zeros(12))))]);
}

function checksum(bits, polynomial) {
  const mask = (1 << bits) - 1, table = Array.from({length: 256}, (_, byte) => {
    let sum = byte << bits - 8;
    for (let i = 0; i < 8; i++) sum = (sum << 1 ^ (sum >> bits - 1 ? polynomial : 0)) & mask;
    return sum;
  });
  return bytes => bytes.reduce((sum, byte) => sum << 8 & mask ^ table[sum >> bits - 8 ^ byte], 0);
}

const crc8 = checksum(8, 0x07), crc16 = checksum(16, 0x8005);

function flacFrame(samples, channels) {
  const count = samples.length / channels, start = [0xFF, 0xF8, 0x7A, channels - 1 << 4 | 8, 0, ...u16(count - 1)];
  const frame = new Uint8Array(start.length + 3 + channels + 2 * samples.length), view = new DataView(frame.buffer);
  let at = start.length + 1;
  frame.set([...start, crc8(start)]);
  for (let channel = 0; channel < channels; channel++) {
    frame[at++] = 2; // a verbatim subframe
    for (let i = channel; i < samples.length; i += channels, at += 2)
      view.setInt16(at, Math.max(-32768, Math.min(32767, Math.round(32768 * samples[i]))));
  }
  view.setUint16(at, crc16(frame.subarray(0, at)));
  return frame;
}

// `position` counts samples.
export function fragment(samples, channels, position) {
  const frames = [], entries = [];
  for (let start = 0; start < samples.length; start += BLOCK * channels) {
    const piece = samples.subarray(start, start + BLOCK * channels);
    frames.push(flacFrame(piece, channels));
    entries.push(...u32(piece.length / channels), ...u32(frames.at(-1).length));
  }
  const index = offset => box("moof", box("mfhd", zeros(4), u32(1)), box("traf", box("tfhd", u32(0x20000), u32(1)),
    box("tfdt", u32(1 << 24), u32(position / 2 ** 32), u32(position)), box("trun", u32(0x301), u32(frames.length), u32(offset), entries)));
  const size = frames.reduce((sum, frame) => sum + frame.length, 8);
  return new Blob([Uint8Array.from([...index(index(0).length + 8), ...u32(size), ...letters("mdat")]), ...frames]).arrayBuffer();
}
