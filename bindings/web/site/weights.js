// The engine in a worker, with only those weights that are asked for.

import {load} from "./speechcodec.js";

const DECODER = ["model", "natural"], fetched = new Set();
let loading;

async function download(path) {
  const reply = await fetch(new URL(path, import.meta.url)).catch(() => { throw new Error(`${path} needs the network the first time.`); });
  if (!reply.ok) throw new Error(reply.headers.get("Content-Type")?.includes("json") ? (await reply.json()).error.message : `${path} is missing.`);
  return reply.arrayBuffer();
}

export async function codecWith(model, ...more) {
  const codec = await (loading ??= download("engine.wasm").then(load));
  const names = model ? [...DECODER, ...more].map(part => `${part}.safetensors`).filter(name => !fetched.has(`${model}/${name}`)) : [];
  const files = await Promise.all(names.map(async name => [name, await download(`models/${model}/${name}`)]));
  if (files.length) codec.addWeights(model, Object.fromEntries(files));
  names.forEach(name => fetched.add(`${model}/${name}`));
  return codec;
}

export async function openStream(source, rate, options) {
  for (let model; ;) {
    const codec = await codecWith(model);
    try {
      return codec.open(source, rate, options);
    } catch (error) {
      if (!(model = error.missingModel)) throw error;
    }
  }
}
