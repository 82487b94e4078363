// The sheet of one visit: putting it right, and what came of that.

import { visitUrl } from "../core/api.js";
import {
  Action,
  blaming,
  Form,
  field,
  formError,
  Pending,
  pill,
  SheetHeading,
  submitButton,
} from "../core/controls.js";
import { h } from "../core/dom.js";
import { linkTo } from "../core/navigation.js";
import { change, resource } from "../core/resources.js";
import { clock, count, day, sentence } from "../core/wording.js";
import { Choices, label, lessonOf, lessonTile, pictureOf, placeAndLength, startOf } from "./cards.js";
import { household, hubNotice, isSatellite } from "./household.js";
import { Why } from "./why.js";

const MOST_BUTTONS = 20; // a larger household is chosen from a list
const LIKELIEST = 2; // who get a button in any case

// `who` is { person: id }, { name }, or {} for nobody in the household.
export function correct([first, ...also], who) {
  return change("PUT", visitUrl(first, "/correction"), { ...who, also });
}

export function undoCorrections([first, ...others]) {
  const query = others.map((id) => ["also", id]);
  return change("DELETE", visitUrl(first, "/correction", query));
}

// The outcome comes beside the picture, which a long sheet may have scrolled away.
async function answerWith(visit, who) {
  await correct([visit.id], who);
  document.getElementById(`summary-${visit.id}`)?.scrollIntoView({ block: "nearest" });
}

function Summary({ visit }) {
  const start = startOf(visit);
  const allOfThisFace = linkTo("visits", { lookalikes: visit.lookalikes });
  const lesson = visit.correction && lessonOf(visit);
  const facts = h(
    "div.facts",
    {},
    h("p", {}, `${day(start)}, ${clock(start)}`),
    h("p.quiet", {}, placeAndLength(visit)),
    lesson && h("div.lesson", { role: "status" }, pill(lesson.tone, lesson.title), h("p.quiet", {}, lesson.detail)),
    visit.repeats > 1 && h("a.button.plain", { href: allOfThisFace }, `All ${visit.repeats} visits of this face`),
  );
  return [
    h("div.summary", { id: `summary-${visit.id}` }, pictureOf(visit), facts),
    visit.warning && h("p.notice", {}, visit.warning),
  ];
}

function offerToName(visit, nameless) {
  function buttons(ticked) {
    const run = () => correct(ticked, { person: visit.person });
    const text = `Name ${count(ticked.length, "more visit")} ${visit.name}`;
    return h(Action, { look: "button.primary", run, disabled: ticked.length === 0 }, text);
  }
  const ids = nameless.map(({ id }) => id);
  return [h("p.quiet", {}, `Untick any that is not ${visit.name}.`), h(Choices, { ids, buttons })];
}

// Once one of a stranger's visits has a name, the others are offered for it too.
function SameFace({ visit }) {
  const nameless = visit.same_face.filter((other) => !other.person && !other.correction);
  const named = visit.same_face.filter((other) => other.person === visit.person && other.correction);
  if (nameless.length + named.length === 0) {
    return null;
  }
  const undo = () => undoCorrections([visit.id, ...named.map(({ id }) => id)]);
  return h(
    "section.stack.same-face",
    {},
    h("h3", {}, "Other visits of this face"),
    named.length > 0 && h("div.tiles", {}, named.map(lessonTile)),
    named.length > 0 && h(Action, { run: undo }, `Undo all ${named.length + 1}`),
    nameless.length > 0 && offerToName(visit, nameless),
  );
}

function likeliestFirst(visit, people) {
  function rank(person) {
    if (person.id === visit.closest?.id) {
      return 0;
    }
    return person.id === visit.runner_up?.id ? 1 : 2;
  }
  return people.toSorted((one, other) => rank(one) - rank(other));
}

function memberList(visit, people) {
  const submit = (element) => answerWith(visit, { person: element.elements.person.value });
  const options = people.map(({ id, name }) => h("option", { key: id, value: id }, name));
  const list = h("select", { name: "person", required: true }, h("option", { value: "" }, "Choose…"), options);
  const draw = (form) => [
    h("div.row.bottom", {}, h("label", {}, "Someone else", list), submitButton(form, "Choose", "button")),
    formError(form),
  ];
  return h(Form, { submit, draw });
}

function newNameForm(visit) {
  async function submit(element) {
    await blaming("name", answerWith(visit, { name: element.elements.name.value }));
    element.reset();
  }
  const name = { label: "A new person's name", name: "name", autocomplete: "off" };
  const draw = (form) => [field(form, { ...name, beside: submitButton(form, "Save", "button") }), formError(form)];
  return h(Form, { submit, draw });
}

function Answers({ visit, people }) {
  const isLarge = people.length > MOST_BUTTONS;
  const likeliest = likeliestFirst(visit, people).slice(0, isLarge ? LIKELIEST : MOST_BUTTONS);
  const isSaid = (id) => Boolean(visit.correction) && visit.person === id && visit.lesson !== null;
  const answer = (id, text) => {
    const run = () => answerWith(visit, { person: id });
    return h(Action, { key: id ?? "", look: isSaid(id) ? "button.chosen" : "button", run }, text);
  };
  const members = likeliest.map(({ id, name }) => answer(id, `This is ${name}`));
  const nobody = answer(null, visit.name ? `Not ${visit.name}` : "Nobody we know");
  return [h("div.choices", {}, members, nobody), isLarge && memberList(visit, people), newNameForm(visit)];
}

function Correction({ visit, members }) {
  if (isSatellite()) {
    return hubNotice();
  }
  const undo = visit.correction && h(Action, { run: () => undoCorrections([visit.id]) }, "Undo the correction");
  if (visit.obstacle) {
    return [undo, !visit.correction && h("p.quiet", {}, sentence(visit.obstacle))];
  }
  return [
    undo,
    visit.correction && visit.person && h(SameFace, { visit }),
    h("h3", {}, "Who is this?"),
    members.data ? h(Answers, { visit, people: members.data.people }) : h(Pending, { of: members }),
  ];
}

export function VisitSheet({ sheet }) {
  const found = resource(`visit ${sheet.id}`, visitUrl(sheet.id), ["visits", "household"]);
  const members = household();
  const visit = found.data;
  return [
    h(SheetHeading, { sheet, title: visit ? label(visit) : "Visit" }),
    h(Pending, { of: found }),
    visit && [h(Summary, { visit }), h(Correction, { visit, members }), h(Why, { visit })],
  ];
}
