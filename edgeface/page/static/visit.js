// One visit: its card, and the sheet that explains it and puts it right.

import { api, clock, count, dayAndClock, finishChange, form, h, photoUrl, sheet } from "./ui.js";

const MOST_CHOICES = 12; // buttons that fit a phone's sheet; anyone else's name can be typed
const MOST_IN_SECONDS = 90; // a longer visit is given in minutes

export function startOf(visit) {
  return new Date(1000 * visit.started);
}

// Of a visit, or of a face in view.
export function label({ name, outcome }) {
  if (name) {
    return name;
  }
  return outcome === "unclear" ? "Unclear" : "Stranger";
}

function lengthOf({ duration }) {
  if (duration < MOST_IN_SECONDS) {
    return `${Math.max(Math.round(duration), 1)} s`;
  }
  return `${Math.round(duration / 60)} min`;
}

function pictureOf(visit) {
  return h("img.portrait", { src: `api/visits/${visit.id}/picture`, alt: "", loading: "lazy" });
}

function badgeOf(visit) {
  if (visit.correction) {
    return "Corrected";
  }
  if (visit.outcome !== "stranger") {
    return null;
  }
  return visit.repeats > 1 ? count(visit.repeats, "visit") : "New";
}

export function visitCard(visit) {
  const badge = badgeOf(visit);
  const details = `${clock(startOf(visit))} · ${visit.camera} · ${lengthOf(visit)}`;
  return h(
    "button.card.visit",
    { onclick: () => showVisit(visit.id) },
    pictureOf(visit),
    h("span.text", {}, h("strong", {}, label(visit)), h("span.quiet", {}, details)),
    badge && h(`span.pill.${visit.outcome}`, {}, badge),
  );
}

async function showVisit(id) {
  const [visit, { people }] = await Promise.all([api(`visits/${id}`), api("people")]);
  sheet(label(visit), summary(visit), corrections(visit, people), explanation(visit), nearestPhotos(visit));
}

function summary(visit) {
  const allOfThisFace = h(
    "a",
    { href: `#visits?lookalikes=${visit.lookalikes}` },
    `All ${visit.repeats} visits of this face`,
  );
  const facts = h(
    "div",
    {},
    h("p", {}, dayAndClock(startOf(visit))),
    h("p.quiet", {}, `${visit.camera} · ${lengthOf(visit)}`),
    visit.repeats > 1 && allOfThisFace,
  );
  return h("div.summary", {}, pictureOf(visit), facts);
}

// A member has an id, and a typed name has none. With neither it is nobody in the household.
async function correct(visit, { id, name }) {
  const { warning } = await api(`visits/${visit.id}/correction`, "PUT", { person: id, name });
  const saved = name ? `Saved as ${name}.` : "Saved as a stranger.";
  finishChange(warning ?? saved, () => restore(visit));
}

async function undoCorrection(visit) {
  await api(`visits/${visit.id}/correction`, "DELETE");
  finishChange("The correction is undone.");
}

// Back to how the visit was when its sheet opened.
function restore(visit) {
  if (visit.correction) {
    return correct(visit, { id: visit.person, name: visit.name });
  }
  return undoCorrection(visit);
}

function likeliestFirst(visit, people) {
  function rank(person) {
    if (person.id === visit.closest?.id) {
      return 0;
    }
    return person.id === visit.runner_up?.id ? 1 : 2;
  }
  return [...people].sort((one, other) => rank(one) - rank(other));
}

function newNameForm(visit) {
  const hint = "A new person's name";
  const field = h("input", { name: "name", placeholder: hint, ariaLabel: hint, required: true, autocomplete: "off" });
  return form(({ name }) => correct(visit, { name }), h("div.row", {}, field, h("button.primary", {}, "Save")));
}

function corrections(visit, people) {
  const heading = h("h3", {}, "Who is this?");
  const undo = visit.correction && h("button", { onclick: () => undoCorrection(visit) }, "Undo the correction");
  if (!visit.usable) {
    return [heading, h("p.quiet", {}, "This face is too poor to learn from."), h("div.choices", {}, undo)];
  }
  const offered = likeliestFirst(visit, people).slice(0, MOST_CHOICES);
  const members = offered.map((one) => h("button", { onclick: () => correct(visit, one) }, `This is ${one.name}`));
  const nobodyText = visit.name ? `Not ${visit.name}` : "Nobody we know";
  const nobody = h("button", { onclick: () => correct(visit, {}) }, nobodyText);
  return [heading, h("div.choices", {}, members, nobody, undo), newNameForm(visit)];
}

function reasonFor(visit) {
  if (visit.announced === "identified") {
    return "The score passed the threshold, with the runner-up clearly behind.";
  }
  if (!visit.closest) {
    return "There was nobody to compare this face with.";
  }
  if (visit.announced === "unclear") {
    return "The face was never clear enough, or was between two people.";
  }
  if (visit.score < visit.threshold) {
    return "The face was seen well, and no score reached the threshold.";
  }
  return "The face was closer to one marked as a stranger.";
}

function scoreBar(person, score, threshold) {
  const bar = h(score >= threshold ? "i.identified" : "i.unclear");
  bar.style.width = `${100 * Math.max(score, 0)}%`;
  const mark = h("b");
  mark.style.left = `${100 * Math.min(threshold, 1)}%`;
  const track = h("span.track", {}, bar, mark);
  return h("div.score", {}, h("span", {}, person.name), track, h("span", {}, score.toFixed(2)));
}

function explanation(visit) {
  const legend = visit.closest && ` The mark is the threshold, ${visit.threshold.toFixed(2)}.`;
  return [
    h("h3", {}, "Why"),
    h("p.quiet", {}, reasonFor(visit), legend),
    visit.closest && scoreBar(visit.closest, visit.score, visit.threshold),
    visit.runner_up && scoreBar(visit.runner_up, visit.runner_up_score, visit.threshold),
  ];
}

function nearPhoto({ file, person, score }) {
  const caption = h("figcaption", {}, `${person.name} · ${score.toFixed(2)}`);
  return h("figure", {}, h("img", { src: photoUrl(file), alt: "" }), caption);
}

function nearestPhotos(visit) {
  if (visit.nearest.length === 0) {
    return [];
  }
  return [h("h3", {}, "Nearest photos"), h("div.photos", {}, visit.nearest.map(nearPhoto))];
}
