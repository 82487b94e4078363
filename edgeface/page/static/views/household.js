// The people and their photos, which several views need.

import { url } from "../core/api.js";
import { h } from "../core/dom.js";
import { resource } from "../core/resources.js";
import { state } from "../core/state.js";
import { dayAndClock } from "../core/wording.js";

// Visits count too: someone who has neither photos nor a place in the model stays for as long as they have any.
export function household() {
  return resource("household", url("people"), ["household", "whereabouts", "visits"]);
}

export function isSatellite() {
  return state.status.role === "satellite";
}

// What a satellite shows in place of the controls that change people.
export function hubNotice() {
  return h("p.notice.neutral", {}, "This device is a satellite. People are changed, and visits corrected, on the hub.");
}

export function isInView(person) {
  return person.present && !state.isLost;
}

export function whereabouts(person) {
  if (isInView(person)) {
    return `At ${person.camera} now`;
  }
  if (person.last_seen) {
    return dayAndClock(new Date(person.last_seen));
  }
  return "Not seen yet";
}
