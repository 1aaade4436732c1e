// Small helpers for the page's elements.

export const $ = id => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function tell(text, failed = false) {
  $("message").textContent = text;
  $("message").classList.toggle("failed", failed);
}

export const guarded = action => async event => {
  try { await action(event); } catch (error) { tell(error.message, true); }
};

export function show(id, attribute, blob) {
  URL.revokeObjectURL($(id)[attribute]);
  $(id)[attribute] = URL.createObjectURL(blob);
}

export function clock(exact) {
  const seconds = exact + 1e-3;
  const [hours, minutes, rest] = [seconds / 3600, seconds / 60 % 60, seconds % 60].map(Math.floor);
  const two = number => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(rest)}`;
}

export function microphone() {
  if (!navigator.mediaDevices) throw new Error("Browsers give the microphone only on localhost or over HTTPS.");
  return navigator.mediaDevices.getUserMedia({audio: true});
}
