// What the page knows, apart from the address (navigation.js) and what it fetches (resources.js).

export const state = {
  needsLogin: false,
  status: null, // the device's last message, from page/feed.py
  heardAt: null, // when that came
  isLost: false, // the device does not answer, so `status` may no longer be true
  isCatchingUp: false, // the page has been in the background, and has not heard from the device since
  connection: 0, // counts the times that contact was made; a restarted daemon may repeat its revisions
  uploads: [], // those that are not, or not yet, among the photos; see views/uploads.js
  forgotten: null, // what the device said of the last person to be forgotten
};

let draw = null;
let isDue = false;

export function onChange(drawPage) {
  draw = drawPage;
}

// Once for all the changes that are made together.
export function redraw() {
  if (isDue) {
    return;
  }
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    draw();
  });
}

export function update(changes) {
  Object.assign(state, changes);
  redraw();
}
