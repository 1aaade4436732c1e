// The streams that were opened, kept in the browser's database.

import {$, clock, element, guarded} from "./dom.js";
import {savedPosition} from "./player.js";

const STORE = "streams";
let opening;

function openDatabase() {
  const request = indexedDB.open("speechcodec");
  request.onupgradeneeded = () => request.result.createObjectStore(STORE, {keyPath: "key"});
  return new Promise((resolve, reject) => Object.assign(request, {onsuccess: () => resolve(request.result), onerror: () => reject(request.error)}));
}

async function transact(mode, use) {
  const transaction = (await (opening ??= openDatabase())).transaction(STORE, mode), request = use(transaction.objectStore(STORE));
  return new Promise((resolve, reject) => Object.assign(transaction, {oncomplete: () => resolve(request.result), onabort: () => reject(transaction.error)}));
}

// Returns the entries, the latest first. `open` is called with one that is chosen.
export async function showShelf(open) {
  const entries = (await transact("readonly", store => store.getAll())).sort((a, b) => b.opened - a.opened);
  const remove = key => transact("readwrite", store => store.delete(key)).then(() => showShelf(open));
  $("streams").replaceChildren(...entries.map(entry => element("li", {},
    element("button", {onclick: guarded(() => open(entry))}, entry.title, element("small", {}, `${clock(savedPosition(entry.key))} of ${clock(entry.duration)}`)),
    element("button", {onclick: guarded(() => remove(entry.key)), ariaLabel: `Remove ${entry.title}`}, "Remove"))));
  $("shelf").hidden = !entries.length;
  return entries;
}

// An entry has a key, a name, a blob, a title and a duration.
export async function shelve(entry) {
  await transact("readwrite", store => store.put({...entry, opened: Date.now()}));
  navigator.storage?.persist();
}
