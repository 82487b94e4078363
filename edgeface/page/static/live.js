// The cameras with their faces, health and the pause, and the latest visits.

import { api, fill, h, refresh, sentence } from "./ui.js";
import { label, visitCard } from "./visits.js";

const WELL = { ok: "identified", connected: "identified", starting: "unclear", paused: "unclear", none: "unclear" };
const pill = (text, state) => h(`span.pill.${WELL[state] ?? "stranger"}`, {}, text);

function faceBox(face) {
  const box = h(`div.face.${face.outcome}`, {}, face.outcome !== "unclear" && h("span", {}, label(face)));
  ["left", "top", "width", "height"].forEach((side, i) => (box.style[side] = `${100 * face.box[i]}%`));
  return box;
}

function cameraCard(name) {
  const [image, faces, state] = [h("img", { alt: `The ${name} camera`, hidden: true }), h("div"), h("span")];
  const reason = h("p.blank");
  const element = h("section.card.camera", {}, h("div.picture", {}, image, faces, reason), h("div.row", {}, h("h2", {}, name), state));
  async function watch() {
    if (!element.isConnected) return;
    const response = document.hidden ? null : await fetch(`/api/cameras/${name}/picture`).catch(() => null);
    if (response?.status === 200) {
      const old = image.src;
      image.src = URL.createObjectURL(await response.blob());
      URL.revokeObjectURL(old);
    }
    image.hidden = response?.status !== 200;
    fill(faces, JSON.parse(response?.headers.get("X-Faces") ?? "[]").map(faceBox));
    setTimeout(watch, 150);
  }
  setTimeout(watch);
  function update({ health, detail }) {
    fill(state, pill(health === "ok" ? "Watching" : sentence(health), health));
    reason.textContent = health === "ok" ? "" : sentence(detail || health);
  }
  return { element, update };
}

export function live() {
  const [grid, broker, recent, welcome] = [h("div.cameras"), h("span"), h("div.visits"), h("div")];
  const pause = h("button", {}, "Pause");
  const cards = new Map();
  const element = h(
    "div", {},
    h("div.row", {}, h("h1", {}, "Live"), broker, pause),
    welcome,
    h("div.columns", {}, grid, h("section", {}, h("div.row", {}, h("h2", {}, "Latest visits"), h("a", { href: "#visits" }, "See all")), recent)),
  );
  function onStatus(status) {
    for (const [name, state] of Object.entries(status.cameras)) {
      if (!cards.has(name)) grid.append(cards.set(name, cameraCard(name)).get(name).element);
      cards.get(name).update(state);
    }
    fill(broker, pill(status.broker === "none" ? "No broker" : `Broker ${status.broker}`, status.broker));
    pause.textContent = status.paused ? "Resume" : "Pause";
    pause.onclick = () => api("pause", "POST", { paused: !status.paused }).then(refresh);
    const steps = "Look at a camera for a few seconds and step away. Then open your visit below and give it your name.";
    fill(welcome, !status.people && h("div.card.welcome", {}, h("h2", {}, "Nobody is known yet"), h("p", {}, steps)));
  }
  async function reload() {
    const { visits } = await api("visits");
    fill(recent, visits.slice(0, 5).map(visitCard), !visits.length && h("p.quiet", {}, "A visit shows here once it has ended."));
  }
  return { element, onStatus, reload };
}
