// What every view has around it: the navigation, and the true state of the device.

import { request, url } from "../core/api.js";
import { Action, pill } from "../core/controls.js";
import { h } from "../core/dom.js";
import { connect } from "../core/feed.js";
import { linkTo, openSheet } from "../core/navigation.js";
import { state } from "../core/state.js";
import { count, dayAndClock, sentence } from "../core/wording.js";

const NO_BROKER = "The broker cannot be reached. Events wait on the device until it can.";
const PAUSED = "Paused. The cameras are closed, and no visits are recorded.";

export function setPaused(paused) {
  return request("POST", url("pause"), { paused });
}

// Green only if every camera is known to work.
function statePill({ stuck, paused, cameras }) {
  if (state.isLost) {
    return pill("bad", "No contact");
  }
  if (state.isCatchingUp) {
    return pill("neutral", "Connecting…");
  }
  if (stuck) {
    return pill("bad", "Stopped");
  }
  if (paused) {
    return pill("warning", "Paused");
  }
  if (cameras.length === 0) {
    return pill("neutral", "No cameras");
  }
  const healths = cameras.map((camera) => camera.health);
  if (healths.some((health) => health !== "ok" && health !== "starting")) {
    return pill("warning", "Check cameras");
  }
  return healths.includes("starting") ? pill("neutral", "Starting") : pill("good", "Watching");
}

function viewLink(name, { title, icon }, isShown) {
  const drawing = h("svg", { viewBox: "0 0 24 24", "aria-hidden": true }, h("path", { d: icon }));
  return h("a", { href: linkTo(name), "aria-current": isShown ? "page" : undefined }, drawing, title);
}

export function Header({ views, shown }) {
  const { status } = state;
  const logo = h("img", { src: "static/logo.svg", alt: "edgeface", width: 28, height: 28 });
  const links = Object.entries(views).map(([name, view]) => viewLink(name, view, name === shown));
  const isLearning = status.training && !state.isLost;
  return h(
    "header",
    {},
    h("span.brand", {}, logo, h("span", {}, status.node)),
    h("span.states", { role: "status" }, isLearning && pill("neutral", "Learning…"), statePill(status)),
    h("nav", { "aria-label": "Sections" }, links),
    h("button.plain", { onClick: () => openSheet({ kind: "account" }) }, "Account"),
  );
}

export function NoContact() {
  if (!state.isLost) {
    return null;
  }
  const text = state.status
    ? `No contact with the device. Last heard: ${dayAndClock(state.heardAt)}.`
    : "No contact with the device.";
  const retry = h("button", { onClick: connect }, "Try now");
  return h("div.notice.bad.row", { role: "alert" }, h("p", {}, text), retry);
}

function devicesNotice(number) {
  const text = `${count(number, "device")} ${number === 1 ? "is" : "are"} offline, behind or in trouble.`;
  const link = h("a.button", { href: linkTo("devices") }, "Show");
  return number > 0 && h("div.notice.row", {}, h("p", {}, text), link);
}

export function Banners({ shown }) {
  const { paused, broker, problems } = state.status;
  if (state.isLost) {
    return h(NoContact);
  }
  const isBrokerExplained = problems.some((text) => text.startsWith("The broker"));
  const troubles = broker === "unreachable" && !isBrokerExplained ? [...problems, NO_BROKER] : problems;
  return [
    paused && h("div.notice.row", {}, h("p", {}, PAUSED), h(Action, { run: () => setPaused(false) }, "Resume")),
    troubles.map((text) => h("p.notice", { key: text, role: "alert" }, sentence(text))),
    shown !== "devices" && devicesNotice(state.status.devices_to_check),
  ];
}
