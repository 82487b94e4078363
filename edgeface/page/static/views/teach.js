// Visits that most likely show a member, in groups for the owner to confirm.
//
// A card keeps its place and never gains a picture, so that a tap confirms just what the owner has looked at.

import { request, url } from "../core/api.js";
import { Action, Pending } from "../core/controls.js";
import { Component, h } from "../core/dom.js";
import { resource } from "../core/resources.js";
import { redraw, state } from "../core/state.js";
import { count } from "../core/wording.js";
import { Choices, lessonTile, pictureOf } from "./cards.js";
import { household } from "./household.js";
import { correct, undoCorrections } from "./visit.js";

const INTRODUCTION = "Each picture that you confirm helps to recognise that person. Nothing is learned until you do.";
const NOTHING = "Nothing to confirm. Visits that get no name and look like a member will be offered here.";

let cardsMade = 0;

// `stage` is "open", "answering", "confirmed" or "dismissed".
function newCard({ person, is_named }, ids) {
  cardsMade += 1;
  return { key: cardsMade, personId: person.id, isNamed: is_named, ids, stage: "open" };
}

// The card's visits as they are now: one may have expired, or been corrected elsewhere.
function visitsOf(card) {
  const query = card.ids.map((id) => ["visit", id]);
  return resource(`card ${card.key}`, url("lessons", query), ["visits", "household"]);
}

function askedIn(card) {
  const visits = visitsOf(card).data?.visits;
  const asked = visits?.filter((visit) => visit.has_picture && !visit.correction);
  return asked?.map(({ id }) => id) ?? card.ids;
}

function isAsking(card) {
  return card.stage === "answering" || (card.stage === "open" && askedIn(card).length > 0);
}

// Nobody has two open cards, and no visit is on two.
function newCardFor(offer, cards) {
  const theirs = cards.filter((card) => card.personId === offer.person.id);
  const taken = [...theirs, ...cards.filter(isAsking)].flatMap((card) => card.ids);
  const fresh = offer.visits.filter((id) => !taken.includes(id));
  return fresh.length > 0 && !theirs.some(isAsking) ? newCard(offer, fresh) : null;
}

// The visits in `confirmed` are learned, and those in `dismissed` are never offered as this person again.
async function answer(card, confirmed, dismissed) {
  card.shown = askedIn(card); // they stay in view while their corrections arrive
  card.stage = "answering";
  try {
    if (dismissed.length > 0) {
      await request("POST", url("dismissals"), { person: card.personId, visits: dismissed });
    }
    if (confirmed.length > 0) {
      await correct(confirmed, { person: card.personId });
    }
    card.stage = confirmed.length > 0 ? "confirmed" : "dismissed";
  } catch (error) {
    card.stage = "open";
    throw error;
  } finally {
    redraw();
  }
}

async function undo(card, ids) {
  await undoCorrections(ids);
  card.stage = "open";
  card.ids = ids;
  redraw();
}

function question(card, name) {
  const ids = card.stage === "answering" ? card.shown : askedIn(card);
  if (ids.length === 0) {
    return h("p.quiet", {}, `The visits that were offered as ${name} have since been corrected or deleted.`);
  }
  function buttons(ticked, unticked) {
    const yes = { look: "button.primary", run: () => answer(card, ticked, unticked), disabled: ticked.length === 0 };
    return h(
      "div.choices.even",
      {},
      h(Action, yes, ticked.length > 1 ? `Yes, these ${ticked.length}` : "Yes"),
      h(Action, { run: () => answer(card, [], ids) }, `Not ${name}`),
    );
  }
  const origin = card.isNamed ? `Recognised, but ${name} has few photos so far.` : "No name was given at the time.";
  return [
    h("h2", {}, `Is this ${name}?`),
    h("p.quiet", {}, origin, ids.length > 1 && " Untick any that is someone else."),
    h(Choices, { ids, buttons }),
  ];
}

function confirmation(card, name, visits) {
  const taught = visits.filter((visit) => visit.correction && visit.person === card.personId);
  const ids = taught.map(({ id }) => id);
  return [
    h("h2", {}, `${count(ids.length, "visit")} confirmed as ${name}`),
    h("div.tiles", { role: "status" }, taught.map(lessonTile)),
    ids.length > 0 && h(Action, { run: () => undo(card, ids) }, "Undo"),
  ];
}

// It keeps its pictures, so that the next card does not slide under the finger.
function dismissal(card, name, visits) {
  const tiles = visits.map((visit) => h("div.tile.faded", { key: visit.id }, pictureOf(visit)));
  const remark = card.isNamed && " The name stays until you correct it under Visits.";
  return [
    h("h2", {}, `Not ${name}`),
    h("div.tiles", {}, tiles),
    h("p.quiet", {}, `${count(visits.length, "visit")} will not be offered as ${name} again.`, remark),
  ];
}

function Card({ card, name }) {
  const current = visitsOf(card);
  const draw = { confirmed: confirmation, dismissed: dismissal }[card.stage] ?? question;
  const content = draw(card, name, current.data?.visits ?? []);
  return h("section.card.stack.group", {}, content, current.error && h(Pending, { of: current }));
}

export class TeachView extends Component {
  cards = [];

  takeIn(offers, names) {
    this.cards = this.cards.filter((card) => names.has(card.personId));
    for (const offer of offers.filter(({ person }) => names.has(person.id))) {
      const card = newCardFor(offer, this.cards);
      if (card) {
        this.cards.push(card);
      }
    }
  }

  render() {
    const suggested = resource("suggestions", url("suggestions"), ["visits", "household"]);
    const members = household();
    const title = h("div.row.title", {}, h("h1", {}, "Teach"));
    if (!suggested.data || !members.data) {
      return [title, h(Pending, { of: suggested.data ? members : suggested })];
    }
    const names = new Map(members.data.people.map(({ id, name }) => [id, name]));
    this.takeIn(suggested.data.suggestions, names);
    const cards = this.cards.map((card) => h(Card, { key: card.key, card, name: names.get(card.personId) }));
    return [
      title,
      h(Pending, { of: suggested }),
      cards.length > 0 && h("p.quiet", {}, INTRODUCTION),
      h("div.groups", {}, cards),
      !this.cards.some(isAsking) && h("p.empty", {}, state.status.training ? "Learning…" : NOTHING),
    ];
  }
}
