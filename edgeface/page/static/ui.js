// What the views share: building elements, calling the API, wording, the sheet and the toast.

const DAY_MS = 24 * 60 * 60 * 1000;
const TOAST_MS = 10_000; // long enough to read it and press Undo

export const session = { token: null };

export function $(selector) {
  return document.querySelector(selector);
}

// An element from a tag such as "p.quiet", its properties and its children.
export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  Object.assign(element, properties);
  element.classList.add(...classes);
  fill(element, ...children);
  return element;
}

// Children are appended as nodes or as text, never parsed, so a name cannot become markup.
// Lists are flattened, and false and null are left out, so `condition && child` is an optional child.
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter(Boolean));
}

export async function api(path, method = "GET", body = undefined) {
  let response;
  try {
    response = await fetch(`api/${path}`, {
      method,
      headers: { "X-CSRF-Token": session.token ?? "" },
      body: body instanceof Blob ? body : JSON.stringify(body),
    });
  } catch {
    throw new Error("the device does not answer");
  }
  if (response.status === 401) {
    dispatchEvent(new Event("loggedout"));
  }
  const result = await response.json();
  if (!response.ok) {
    const error = new Error(result.error);
    error.status = response.status;
    throw error;
  }
  return result;
}

export function photoUrl(file) {
  return `api/photos?${new URLSearchParams({ file })}`;
}

// Has the view and the status loaded again.
export function refresh() {
  dispatchEvent(new Event("changed"));
}

export function sentence(text) {
  return text[0].toUpperCase() + text.slice(1);
}

export function count(number, noun) {
  return number === 1 ? `1 ${noun}` : `${number} ${noun}s`;
}

export function clock(date) {
  return date.toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
}

function midnightOf(date) {
  return new Date(date).setHours(0, 0, 0, 0);
}

export function day(date) {
  const daysAgo = Math.round((midnightOf(Date.now()) - midnightOf(date)) / DAY_MS);
  if (daysAgo === 0) {
    return "Today";
  }
  if (daysAgo === 1) {
    return "Yesterday";
  }
  return date.toLocaleDateString([], { weekday: "long", day: "numeric", month: "long" });
}

export function dayAndClock(date) {
  return `${day(date)}, ${clock(date)}`;
}

// `submit` gets the fields' values by name.
export function form(submit, ...children) {
  function onsubmit(event) {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  }
  return h("form", { onsubmit }, ...children);
}

export function sheet(title, ...children) {
  const dialog = $("dialog");
  const close = h("button.plain", { onclick: closeSheet, ariaLabel: "Close" }, "✕");
  const heading = h("div.row", {}, h("h2", { id: "sheet-title" }, title), close);
  fill(dialog, h("div.sheet", {}, heading, ...children));
  if (!dialog.open) {
    dialog.showModal();
  }
}

export function closeSheet() {
  $("dialog").close();
}

let toastTimer;

export function toast(text, undo = null) {
  const box = $("#toast");
  function hideAndUndo() {
    box.hidePopover();
    undo();
  }
  fill(box, h("span", {}, sentence(text)), undo && h("button.plain", { onclick: hideAndUndo }, "Undo"));
  box.hidePopover(); // shown anew, it lies above a sheet that has opened since
  box.showPopover();
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.hidePopover(), TOAST_MS);
}

// What follows a change that was made from a sheet.
export function finishChange(message = null, undo = null) {
  closeSheet();
  refresh();
  if (message) {
    toast(message, undo);
  }
}
