// A visit in a list: as a card, or as a picture among others.

import { visitUrl } from "../core/api.js";
import { Picture, pill } from "../core/controls.js";
import { Component, h } from "../core/dom.js";
import { openSheet } from "../core/navigation.js";
import { clock, count, dayAndClock } from "../core/wording.js";
import { verdictOn } from "./photos.js";

const MOST_IN_SECONDS = 90; // a longer visit is given in minutes
const TONES = { identified: "good", stranger: "warning", unclear: "neutral" };
const UNCLEAR_REASONS = {
  poor_view: "The face was not seen well",
  near_threshold: "Too close to call",
  between_people: "Between two people",
  picture: "Held up to the camera",
};

export function startOf(visit) {
  return new Date(1000 * visit.started);
}

export function isPrintOrScreen(visit) {
  return visit.live === false || visit.reason === "picture";
}

// Of a visit, or of a face in view.
export function label(visit) {
  if (visit.name) {
    return visit.name;
  }
  if (isPrintOrScreen(visit)) {
    return "A print or a screen";
  }
  return visit.outcome === "unclear" ? "Unclear" : "Stranger";
}

export function toneOf({ outcome }) {
  return TONES[outcome] ?? "neutral";
}

export function placeAndLength({ camera, duration }) {
  const seconds = Math.max(Math.round(duration), 1);
  const length = duration < MOST_IN_SECONDS ? `${seconds} s` : `${Math.round(duration / 60)} min`;
  return `${camera} · ${length.replace(" ", "\u00a0")}`;
}

export function pictureOf(visit) {
  return h(Picture, { source: visit.has_picture && visitUrl(visit.id, "/picture") });
}

// What the trainer made of a corrected visit's picture; see `verdictOn`.
export function lessonOf(visit) {
  if (!visit.lesson) {
    return { tone: "neutral", title: "Not learned", detail: "Its picture has been deleted from the photos." };
  }
  return verdictOn(visit.lesson);
}

function badgeOf(visit) {
  if (visit.correction) {
    const { tone, title } = lessonOf(visit);
    return pill(tone, tone === "good" ? "Corrected" : title);
  }
  if (visit.outcome !== "stranger" || !visit.lookalikes) {
    return null;
  }
  return pill("warning", visit.repeats > 1 ? count(visit.repeats, "visit") : "New");
}

export function VisitCard({ visit, withDay = false }) {
  const start = startOf(visit);
  const isOfToday = start.toDateString() === new Date().toDateString();
  const time = withDay && !isOfToday ? dayAndClock(start) : clock(start);
  const reason = visit.outcome === "unclear" && UNCLEAR_REASONS[visit.reason];
  const text = h(
    "span.text",
    {},
    h("strong", {}, label(visit)),
    reason && h("span.quiet", {}, reason),
    h("span.quiet", {}, `${time} · ${placeAndLength(visit)}`),
  );
  const open = () => openSheet({ kind: "visit", id: visit.id });
  return h("button.card.visit", { onClick: open }, pictureOf(visit), text, badgeOf(visit));
}

// The pictures of these visits, each with a tick. `buttons` draws what can be done with the ticked and the unticked.
export class Choices extends Component {
  state = { unticked: [] };

  tile(id, number) {
    const others = this.state.unticked.filter((other) => other !== id);
    const tick = h("input", {
      type: "checkbox",
      checked: !this.state.unticked.includes(id),
      "aria-label": `Picture ${number}`,
      onChange: (event) => this.setState({ unticked: event.target.checked ? others : [...others, id] }),
    });
    return h("label.tile.choice", { key: id }, h(Picture, { source: visitUrl(id, "/picture") }), tick);
  }

  render({ ids, buttons }) {
    const ticked = ids.filter((id) => !this.state.unticked.includes(id));
    const unticked = ids.filter((id) => this.state.unticked.includes(id));
    const tiles = ids.map((id, index) => this.tile(id, index + 1));
    return [h("div.tiles", {}, tiles), buttons(ticked, unticked)];
  }
}

export function lessonTile(visit) {
  const { tone, title, detail } = lessonOf(visit);
  const caption = h("span.caption", {}, h(`strong.${tone}`, {}, title), detail && h("span", {}, detail));
  return h("div.tile", { key: visit.id }, pictureOf(visit), caption);
}
