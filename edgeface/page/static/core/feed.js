// Listens to the device's messages, notices when they stop, and makes contact again.

import { abandonRequests, get, url } from "./api.js";
import { state, update } from "./state.js";

const SILENCE_MS = 7000; // the device says something every two seconds
const RETRY_MS = 1000;

let source = null;
let timer = null; // for the silence, or for the next try

function hangUp() {
  source?.close();
  source = null;
  clearTimeout(timer);
}

function after(delayMs, action) {
  clearTimeout(timer);
  timer = setTimeout(action, delayMs);
}

function loseContact() {
  hangUp();
  abandonRequests();
  update({ isLost: true });
  after(RETRY_MS, connect);
}

// An EventSource does not say why it failed. `previous` is the one that did.
async function findCause(previous) {
  try {
    await get(url("session"));
  } catch (error) {
    if (error.status === 401 && source === previous) {
      hangUp();
      update({ needsLogin: true, status: null, uploads: [], forgotten: null });
      return;
    }
  }
  if (source === previous) {
    loseContact();
  }
}

export function connect() {
  hangUp();
  // A browser allows six connections to a device, which tabs in the background must not use up.
  if (document.hidden) {
    update({ isCatchingUp: true });
    return;
  }
  const opened = new EventSource(url("feed"));
  let lastText = null;
  source = opened;
  after(SILENCE_MS, loseContact);

  opened.onmessage = ({ data }) => {
    after(SILENCE_MS, loseContact);
    state.heardAt = new Date();
    if (lastText === null) {
      update({ connection: state.connection + 1, isLost: false, isCatchingUp: false, needsLogin: false });
    }
    if (data !== lastText) {
      update({ status: JSON.parse(data) });
    }
    lastText = data;
  };

  opened.onerror = () => {
    opened.close();
    if (lastText === null) {
      findCause(opened);
    } else {
      after(RETRY_MS, connect); // a new password ends the feed too, and its cookie is on the way
    }
  };
}

document.addEventListener("visibilitychange", connect);
addEventListener("offline", connect); // which fails at once, unless the device is this computer
