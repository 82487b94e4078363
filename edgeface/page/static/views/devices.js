// On a hub: how each device of the household is, and which are behind.

import { url } from "../core/api.js";
import { Action, Pending, pill, SheetHeading } from "../core/controls.js";
import { h } from "../core/dom.js";
import { closeSheet, openSheet } from "../core/navigation.js";
import { change, resource } from "../core/resources.js";
import { count, dayAndClock, sentence } from "../core/wording.js";

const MODEL_CHARS = 8;
const NO_SATELLITES = 'No satellite has joined yet. Give a device role = "satellite" and this household\'s password.';
const REMOVAL = [
  "The hub stops waiting for it. Its visits stay, and it comes back if it is started again with the same password.",
  "If it was stolen or given away, change the household's password and its login on the broker too.",
];

function standing({ online, behind, healthy, problems, version }, hub) {
  if (!online) {
    return { rank: 0, tone: "bad", text: "Offline" };
  }
  if (behind) {
    return { rank: 1, tone: "warning", text: "Behind" };
  }
  if (!healthy || problems.length > 0) {
    return { rank: 2, tone: "warning", text: "Check it" };
  }
  if (version !== hub.version) {
    return { rank: 3, tone: "warning", text: "Another version" };
  }
  return { rank: 4, tone: "good", text: "Up to date" };
}

function fact(term, text, tone = "") {
  return [h("dt", {}, term), h(tone ? `dd.${tone}` : "dd", {}, text)];
}

// What a device has, marked where the hub has another.
function comparedFact(term, own, hubs) {
  return own === hubs ? fact(term, own) : fact(term, `${own}; the hub has ${hubs}`, "warning");
}

function modelOf({ model }) {
  return model?.slice(0, MODEL_CHARS) ?? "none";
}

function facts(device, hub) {
  const cameras = Object.entries(device.cameras).map(([name, health]) => `${name} (${health})`);
  return h(
    "dl",
    {},
    !device.online && fact("Last heard", dayAndClock(new Date(device.last_heard))),
    comparedFact("Version", device.version, hub.version),
    comparedFact("Model", modelOf(device), modelOf(hub)),
    device.online && fact("Cameras", cameras.join(", ") || "none"),
    device.waiting_visits > 0 && fact("Waiting", count(device.waiting_visits, "visit")),
  );
}

function unconfirmed({ unconfirmed_forgettings: times }) {
  if (times.length === 0) {
    return null;
  }
  const whom = times.length === 1 ? "1 person" : `${times.length} people`;
  const text = `It has not confirmed forgetting ${whom}. Asked: ${dayAndClock(new Date(times[0]))}.`;
  return h("p.notice", {}, text);
}

function deviceCard(device, hub) {
  const { tone, text } = standing(device, hub);
  const isHub = device === hub;
  const problems = isHub || !device.online ? [] : device.problems; // the hub's own are at the top of the page
  const askToRemove = () => openSheet({ kind: "removeDevice", node: device.node });
  return h(
    "section.card.stack.device",
    { key: device.node },
    h("div.row", {}, h("h2", {}, device.node), isHub && pill("neutral", "Hub"), pill(tone, text)),
    facts(device, hub),
    unconfirmed(device),
    problems.map(({ part, detail }) => h("p.notice", {}, sentence(`${part}: ${detail}`))),
    !device.online && h("button", { onClick: askToRemove }, `Remove ${device.node}`),
  );
}

// Those that need a look come first.
function listing([hub, ...satellites]) {
  const sorted = satellites.toSorted((one, other) => standing(one, hub).rank - standing(other, hub).rank);
  const cards = [hub, ...sorted].map((device) => deviceCard(device, hub));
  return [h("div.groups", {}, cards), satellites.length === 0 && h("p.empty", {}, NO_SATELLITES)];
}

export function DevicesView() {
  const found = resource("devices", url("devices"), ["devices"]);
  return [
    h("div.row.title", {}, h("h1", {}, "Devices")),
    h(Pending, { of: found }),
    found.data && listing(found.data.devices),
  ];
}

export function RemoveDeviceSheet({ sheet }) {
  async function remove() {
    await change("DELETE", url(`devices/${encodeURIComponent(sheet.node)}`));
    closeSheet(sheet);
  }
  return [
    h(SheetHeading, { sheet, title: `Remove ${sheet.node}?` }),
    REMOVAL.map((text) => h("p", {}, text)),
    h(
      "div.choices.even",
      {},
      h("button", { onClick: () => closeSheet(sheet) }, "Cancel"),
      h(Action, { look: "button.danger", run: remove }, "Remove"),
    ),
  ];
}
