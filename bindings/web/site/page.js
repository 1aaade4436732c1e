// The page: it opens streams and clips, and under a daemon adds what that offers.

import {dropClip, report, takeClip} from "./coding.js";
import {$, guarded} from "./dom.js";
import {shelve, showShelf} from "./shelf.js";

// A model is kept for offline use only if it is fetched through the service worker.
const offline = navigator.serviceWorker?.register("offline.js").then(({installing}) => installing && new Promise(resolve => {
  installing.onstatechange = () => ["activated", "redundant"].includes(installing.state) && resolve();
})).catch(() => {});

async function play({key, name, blob}) {
  await offline;
  const {title, duration, warnings} = await $("player").open(blob, key, name).catch(error => {
    $("player").hidden = true;
    throw error;
  });
  $("player").hidden = false;
  return {title, duration, warnings};
}

async function openStream(entry) {
  dropClip();
  const {title, duration, warnings} = await play(entry);
  await shelve({...entry, title, duration});
  await showShelf(openStream);
  report({seconds: duration}, entry.blob.size, warnings);
}

// The name counts too, since a stream plays even if its header is lost.
async function take(file) {
  if (!file) return;
  const isStream = await file.slice(28, 32).text() === "SPCH" || /\.spch$/i.test(file.name);
  return isStream ? openStream({key: `${file.name}/${file.size}`, name: file.name, blob: file}) : takeClip(file);
}

$("file").onchange = guarded(async ({target}) => {
  const [file] = target.files;
  target.value = "";
  await take(file);
});
document.ondragover = event => { event.preventDefault(); $("drop").classList.add("over"); };
document.ondragleave = () => $("drop").classList.remove("over");
document.ondrop = guarded(event => {
  event.preventDefault();
  $("drop").classList.remove("over");
  return take(event.dataTransfer.files[0]);
});

guarded(async () => {
  const [latest] = await showShelf(openStream);
  if (latest) await play(latest);
})();
guarded(async () => (await (await fetch("site.json")).json()).daemon && import("./daemon.js"))();
