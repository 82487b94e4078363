// Why a visit came out as it did.

import { Picture } from "../core/controls.js";
import { h } from "../core/dom.js";
import { isPrintOrScreen } from "./cards.js";
import { photoUrl } from "./photos.js";

// By `HeldBack` in visits/events.py
const HELD_BACK = {
  no_view: "No view of the face was good enough to compare.",
  nobody_enrolled: "There was nobody to compare this face with.",
  under_threshold: "No score reached the threshold.",
  stranger_photo: "The score passed the threshold, but the face was closer still to a photo of a stranger.",
  runner_up: "The score passed the threshold, but someone else's was nearly as high.",
  name_taken: "The score passed the threshold, but another face in view already had that name.",
  too_little_evidence: "The score passed the threshold, but too narrowly for so few good views.",
};

// By `Reason` in the same file
const UNCLEAR = {
  poor_view: "The face was too small, dark, blurred or turned away to decide.",
  near_threshold: "It was too close to call, either as a member or as a stranger.",
  between_people: "It could have been either of two people.",
};

function reasonsFor(visit) {
  if (isPrintOrScreen(visit)) {
    return ["This was a print or a screen held up to the camera, and those never get a name."];
  }
  if (visit.announced === "identified") {
    if (visit.score < visit.threshold) {
      return ["It was named early in the visit. These scores are from later, after a retraining."];
    }
    return ["The score passed the threshold, with nobody else close."];
  }
  const heldBack = HELD_BACK[visit.held_back];
  if (visit.announced === "unclear") {
    return [UNCLEAR[visit.reason] ?? "The views were not enough to decide.", heldBack];
  }
  return ["The face was seen well.", heldBack ?? "What kept it from a name was not recorded."];
}

function announcement(visit) {
  if (visit.announced === "identified") {
    return `was announced as ${visit.announced_person?.name ?? "someone who has since left"}`;
  }
  return visit.announced === "stranger" ? "was announced as a stranger" : "was unclear";
}

// The scores are those of the visit's own time, so anything that has changed its title since is said first.
function preface(visit) {
  if (visit.correction) {
    const answer = visit.name ? `this is ${visit.name}` : "this is nobody in the household";
    return `You said that ${answer}. At the time it ${announcement(visit)}.`;
  }
  return visit.outcome !== visit.announced && `At the time it ${announcement(visit)}.`;
}

// Two decimals, or as many as show that a score is not the threshold.
function decimalsFor({ score, threshold }) {
  return [2, 3].find((decimals) => score.toFixed(decimals) !== threshold.toFixed(decimals)) ?? 4;
}

function scoreBar(person, score, visit) {
  const tone = score >= visit.threshold ? "good" : "neutral";
  const bar = h(`i.${tone}`, { style: { width: `${100 * Math.max(score, 0)}%` } });
  const mark = h("b", { style: { left: `${100 * Math.min(visit.threshold, 1)}%` } });
  const number = h("span", {}, score.toFixed(decimalsFor(visit)));
  return h("div.score", {}, h("span", {}, person.name), h("span.track", {}, bar, mark), number);
}

function scores(visit) {
  if (!visit.closest || isPrintOrScreen(visit)) {
    return null;
  }
  return [
    scoreBar(visit.closest, visit.score, visit),
    visit.runner_up && scoreBar(visit.runner_up, visit.runner_up_score, visit),
    h("p.quiet", {}, `The mark is the threshold, ${visit.threshold.toFixed(decimalsFor(visit))}.`),
  ];
}

function nearPhoto({ file, person, score }) {
  const caption = h("span.caption", {}, `${person.name} · ${score.toFixed(2)}`);
  return h("div.tile", { key: file }, h(Picture, { source: photoUrl({ file, status: "used" }) }), caption);
}

export function Why({ visit }) {
  const text = [preface(visit), ...reasonsFor(visit)].filter(Boolean).join(" ");
  const hasNearest = visit.nearest.length > 0 && !isPrintOrScreen(visit);
  return [
    h("h3", {}, "Why"),
    h("p.why", {}, text),
    scores(visit),
    hasNearest && [h("h3", {}, "Nearest photos today"), h("div.tiles.small", {}, visit.nearest.map(nearPhoto))],
  ];
}
