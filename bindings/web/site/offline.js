// The service worker. It keeps the site, and each model once that is used, for when the network fails.

const CACHE = "speechcodec", PATIENCE_MS = 4000;
const SITE = ["./", "app.webmanifest", "background.js", "coding.js", "coding-worker.js", "daemon.js", "decoding-worker.js", "dom.js", "engine.wasm", "icon.svg", "mp4.js",
              "music.js", "page.css", "page.js", "player.css", "player.js", "room.js", "shelf.js", "site.json", "speechcodec.js", "weights.js"];
const address = path => new URL(path, location).href;

// The network goes first, so that a new release is never mixed with old files.
async function answer(request) {
  const cache = await caches.open(CACHE), kept = await cache.match(request, {ignoreSearch: true});
  const fresh = fetch(request).then(reply => {
    if (reply.status === 200) cache.put(request, reply.clone());
    return reply.ok ? reply : kept ?? reply;
  });
  return kept ? Promise.race([fresh.catch(() => kept), new Promise(resolve => setTimeout(resolve, PATIENCE_MS, kept))]) : fresh;
}

addEventListener("install", event => event.waitUntil(caches.open(CACHE).then(cache => cache.addAll(SITE)).then(() => skipWaiting())));
addEventListener("activate", event => event.waitUntil(clients.claim()));
addEventListener("fetch", event => {
  const url = event.request.url.split(/[?#]/)[0];
  if (event.request.method === "GET" && (SITE.map(address).includes(url) || url.startsWith(address("models/"))))
    event.respondWith(answer(event.request));
});
