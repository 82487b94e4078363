// The view is in the address. Each open sheet is an entry in the browser's history, so that Back closes it.

import { redraw } from "./state.js";

let leaving = null; // the promise of a step back that the browser has yet to take

function openSheets() {
  return history.state?.sheets ?? [];
}

export function currentPlace() {
  const [view, query] = location.hash.slice(1).split("?");
  return { view, query: new URLSearchParams(query), sheets: openSheets() };
}

export function linkTo(view, query = {}) {
  const text = new URLSearchParams(query).toString();
  return text ? `#${view}?${text}` : `#${view}`;
}

// Without a new entry in the history. An empty value takes its key out.
export function changeQuery(changes) {
  const { view, query } = currentPlace();
  for (const [key, value] of Object.entries(changes)) {
    if (value) {
      query.set(key, value);
    } else {
      query.delete(key);
    }
  }
  history.replaceState(history.state, "", linkTo(view, query));
  redraw();
}

function withKey(sheet) {
  return { ...sheet, key: Math.random() };
}

// `sheet` has a `kind` from app.js, and whatever that needs to find its subject.
export async function openSheet(sheet) {
  await leaving;
  history.pushState({ sheets: [...openSheets(), withKey(sheet)] }, "");
  redraw();
}

// Only while `old` is on top: the owner may have moved on while a slow change was made.
export function replaceSheet(old, sheet) {
  const sheets = openSheets();
  if (sheets.at(-1)?.key === old.key) {
    history.replaceState({ sheets: [...sheets.slice(0, -1), withKey(sheet)] }, "");
    redraw();
  }
}

// With those above it. Nothing happens if it is no longer open.
export async function closeSheet(sheet) {
  await leaving;
  const sheets = openSheets();
  const index = sheets.findIndex(({ key }) => key === sheet.key);
  if (index === -1 || leaving) {
    return;
  }
  leaving = new Promise((resolve) => addEventListener("popstate", resolve, { once: true }));
  history.go(index - sheets.length);
}

addEventListener("popstate", () => {
  leaving = null;
  redraw();
});

// Left to the browser, a link to the view behind a sheet would do nothing, and a new view would keep the old scroll.
function followLink(click) {
  const link = click.target.closest("a[href^='#']");
  const isForNewTab = click.ctrlKey || click.metaKey || click.shiftKey;
  if (!link || isForNewTab) {
    return;
  }
  click.preventDefault();
  if (link.href !== location.href || openSheets().length > 0) {
    history.pushState(null, "", link.href);
  }
  redraw();
  requestAnimationFrame(() => scrollTo(0, 0));
}

addEventListener("click", followLink);
