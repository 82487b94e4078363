// The cameras with their faces, health and the pause, and the latest visits.

import { api, fill, h, refresh, sentence } from "./ui.js";
import { label, visitCard } from "./visit.js";

const PICTURE_GAP_MS = 150; // smooth enough, and the device encodes each picture that is asked for
const LATEST_VISITS = 5; // as tall as one camera's card
const FIRST_STEPS =
  "Look at a camera for a few seconds and step away. Then open your visit below and give it your name.";

// A state is shown in the colour of a visit's outcome: good, neutral, or else a warning.
function statePill(text, state) {
  if (["ok", "connected"].includes(state)) {
    return h("span.pill.identified", {}, text);
  }
  if (["starting", "paused", "none"].includes(state)) {
    return h("span.pill.unclear", {}, text);
  }
  return h("span.pill.stranger", {}, text);
}

function faceBox(face) {
  const box = h(`div.face.${face.outcome}`, {}, face.outcome !== "unclear" && h("span", {}, label(face)));
  const [left, top, width, height] = face.box.map((share) => `${100 * share}%`);
  Object.assign(box.style, { left, top, width, height });
  return box;
}

// Null while there is none to show.
async function fetchPicture(camera) {
  if (document.hidden) {
    return null;
  }
  try {
    const response = await fetch(`api/cameras/${camera}/picture`);
    if (response.status !== 200) {
      return null;
    }
    return { blob: await response.blob(), faces: JSON.parse(response.headers.get("X-Faces")) };
  } catch {
    return null; // the status says that the device does not answer
  }
}

function cameraCard(name) {
  const image = h("img", { alt: `The ${name} camera`, hidden: true });
  const faces = h("div");
  const reason = h("p.blank");
  const state = h("span");
  const element = h(
    "section.card.camera",
    {},
    h("div.picture", {}, image, faces, reason),
    h("div.row", {}, h("h2", {}, name), state),
  );

  async function watch() {
    if (!element.isConnected) {
      return;
    }
    const picture = await fetchPicture(name);
    image.hidden = !picture;
    if (picture) {
      const oldUrl = image.src;
      image.src = URL.createObjectURL(picture.blob);
      URL.revokeObjectURL(oldUrl);
    }
    fill(faces, picture?.faces.map(faceBox));
    setTimeout(watch, PICTURE_GAP_MS);
  }

  function update({ health, detail }) {
    const isWell = health === "ok";
    fill(state, statePill(isWell ? "Watching" : sentence(health), health));
    reason.textContent = isWell ? "" : sentence(detail || health);
  }

  setTimeout(watch); // once the card is in the document
  return { element, update };
}

function welcomeCard() {
  return h("div.card.welcome", {}, h("h2", {}, "Nobody is known yet"), h("p", {}, FIRST_STEPS));
}

async function setPaused(paused) {
  await api("pause", "POST", { paused });
  refresh();
}

export function liveView() {
  const cards = new Map();
  const grid = h("div.cameras");
  const broker = h("span");
  const pause = h("button", {}, "Pause");
  const welcome = h("div");
  const latest = h("div.visits");
  const latestHeading = h("div.row", {}, h("h2", {}, "Latest visits"), h("a", { href: "#visits" }, "See all"));
  const element = h(
    "div",
    {},
    h("div.row", {}, h("h1", {}, "Live"), broker, pause),
    welcome,
    h("div.columns", {}, grid, h("section", {}, latestHeading, latest)),
  );

  function onStatus(status) {
    for (const [name, state] of Object.entries(status.cameras)) {
      if (!cards.has(name)) {
        const card = cameraCard(name);
        cards.set(name, card);
        grid.append(card.element);
      }
      cards.get(name).update(state);
    }
    const brokerText = status.broker === "none" ? "No broker" : `Broker ${status.broker}`;
    fill(broker, statePill(brokerText, status.broker));
    pause.textContent = status.paused ? "Resume" : "Pause";
    pause.onclick = () => setPaused(!status.paused);
    fill(welcome, status.people === 0 && welcomeCard());
  }

  async function reload() {
    const { visits } = await api("visits");
    if (visits.length === 0) {
      fill(latest, h("p.quiet", {}, "A visit shows here once it has ended."));
    } else {
      fill(latest, visits.slice(0, LATEST_VISITS).map(visitCard));
    }
  }

  return { element, onStatus, reload };
}
