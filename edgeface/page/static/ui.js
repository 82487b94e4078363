// What the views share: building elements, calling the API, the sheet and the toast.

export const session = { token: null };
export const $ = (selector) => document.querySelector(selector);

// Children are appended as nodes or as text, never parsed, so a name cannot become markup.
export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter(Boolean));
  return element;
}

export async function api(path, method = "GET", body = undefined) {
  const response = await fetch(`/api/${path}`, {
    method,
    headers: { "X-CSRF-Token": session.token ?? "" },
    body: body instanceof Blob ? body : JSON.stringify(body),
  }).catch(() => Promise.reject(new Error("the device does not answer")));
  if (response.status === 401) dispatchEvent(new Event("loggedout"));
  const result = await response.json();
  if (!response.ok) throw Object.assign(new Error(result.error), { status: response.status });
  return result;
}

export const sentence = (text) => text[0].toUpperCase() + text.slice(1);
export const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
export const photoUrl = (file) => `/api/photos?${new URLSearchParams({ file })}`;
export const refresh = () => dispatchEvent(new Event("changed"));
export const clock = (date) => date.toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });

export function day(date) {
  const ago = Math.round((new Date().setHours(0, 0, 0, 0) - new Date(date).setHours(0, 0, 0, 0)) / 864e5);
  return ["Today", "Yesterday"][ago] ?? date.toLocaleDateString([], { weekday: "long", day: "numeric", month: "long" });
}

export function form(onsubmit, ...children) {
  const submit = (event) => {
    event.preventDefault();
    return onsubmit(Object.fromEntries(new FormData(event.target)));
  };
  return h("form", { onsubmit: submit }, ...children);
}

export function sheet(title, ...children) {
  const close = h("button.plain", { onclick: closeSheet, ariaLabel: "Close" }, "✕");
  fill($("dialog"), h("div.sheet", {}, h("div.row", {}, h("h2", { id: "sheet-title" }, title), close), ...children));
  if (!$("dialog").open) $("dialog").showModal();
}

export const closeSheet = () => $("dialog").close();

let toastTimer;
export function toast(text, undo) {
  const box = $("#toast");
  const button = undo && h("button.plain", { onclick: () => (box.hidePopover(), undo()) }, "Undo");
  fill(box, h("span", {}, sentence(text)), button).hidePopover();
  box.showPopover();
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.hidePopover(), 10000);
}
