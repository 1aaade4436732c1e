// Passes a clip through the codec, and draws it before and after.

import {serve} from "./background.js";
import {codecWith} from "./weights.js";

const FFT_SIZE = 1024, TOP_HZ = 12000, FLOOR_DB = -100, RANGE_DB = 75;

function picture(codec, {samples, channels, rate}, width) {
  const image = new ImageData(width, FFT_SIZE * TOP_HZ / rate);
  codec.spectrogram(samples.filter((_, i) => i % channels === 0), width, FFT_SIZE).forEach((levels, x) => {
    for (let y = 0; y < image.height; y++) {
      const heat = 255 * (levels[image.height - 1 - y] - FLOOR_DB) / RANGE_DB;
      image.data.set([1.7 * heat, 1.7 * heat - 190, Math.max(110 - Math.abs(heat - 80), 4 * heat - 850), 255], 4 * (y * width + x));
    }
  });
  return image;
}

function asWav({samples, channels, rate}) {
  const integers = new Int16Array(samples.length).map((_, i) => Math.round(32767 * Math.max(-1, Math.min(1, samples[i]))));
  const words = (...values) => new Uint32Array(values);
  const format = words(16, 1 + (channels << 16), rate, 2 * channels * rate, 2 * channels + (16 << 16));
  const parts = ["RIFF", words(36 + integers.byteLength), "WAVEfmt ", format, "data", words(integers.byteLength), integers];
  return new Blob(parts, {type: "audio/wav"});
}

serve({
  async code(clip, codebooks, width) {
    const codec = await codecWith("builtin-2", "encoder"), warnings = [];
    const bytes = codec.encode(clip.samples, clip.rate, {channels: clip.channels, codebooks, warn: text => warnings.push(text)});
    const [before, after] = [clip, codec.decode(bytes, clip.rate, {channels: 0})].map(audio => ({wav: asWav(audio), image: picture(codec, audio, width)}));
    return {stream: new Blob([bytes]), warnings, sides: {before, after}};
  },
});
