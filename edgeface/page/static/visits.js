// The timeline, with its filters.

import { api, day, fill, h } from "./ui.js";
import { startOf, visitCard } from "./visit.js";

const PAGE_VISITS = 60; // as many as the API sends at once
const OUTCOMES = [
  ["identified", "Known"],
  ["stranger", "Strangers"],
  ["unclear", "Unclear"],
];

// The newest visit of each stranger stands for all of theirs.
function withoutRepeats(visits) {
  function groupOf(visit) {
    const isGrouped = visit.outcome === "stranger" && visit.lookalikes;
    return isGrouped ? visit.lookalikes : visit.id;
  }
  const groups = Map.groupBy(visits, groupOf);
  return [...groups.values()].map((group) => group[0]);
}

function byDay(visits, showRepeats) {
  const sections = [];
  for (const [title, ofDay] of Map.groupBy(visits, (visit) => day(startOf(visit)))) {
    const listed = showRepeats ? ofDay : withoutRepeats(ofDay);
    sections.push(h("h3", {}, title), h("div.visits.wide", {}, listed.map(visitCard)));
  }
  return sections;
}

export function visitsView(query) {
  const isOfOneStranger = Boolean(query.get("lookalikes"));
  const list = h("div");
  const more = h("button", { hidden: true, onclick: () => loadAfter(shown) }, "Older visits");
  let shown = [];

  async function loadAfter(newer) {
    const before = newer.at(-1)?.started ?? "inf";
    const { visits } = await api(`visits?${query}&before=${before}`);
    shown = [...newer, ...visits];
    more.hidden = visits.length < PAGE_VISITS;
    if (shown.length === 0) {
      fill(list, h("p.empty", {}, "No visits to show."));
    } else {
      fill(list, byDay(shown, isOfOneStranger));
    }
  }

  function filter(key, title) {
    function onchange(event) {
      query.set(key, event.target.value);
      history.replaceState(null, "", `#visits?${query}`);
      loadAfter([]);
    }
    return h("select", { onchange, ariaLabel: title, name: key }, h("option", { value: "" }, title));
  }

  // `options` are pairs of a value and its text. A filter takes them once.
  function offer(select, options) {
    if (select.length > 1) {
      return;
    }
    for (const [value, text] of options) {
      select.append(h("option", { value, selected: query.get(select.name) === value }, text));
    }
  }

  async function offerPeople() {
    const { people } = await api("people");
    const options = people.map(({ id, name }) => [id, name]);
    offer(person, options);
  }

  function onStatus(status) {
    const options = Object.keys(status.cameras).map((name) => [name, name]);
    offer(camera, options);
  }

  async function reload() {
    const isReadingOlder = shown.length > PAGE_VISITS;
    if (!isReadingOlder) {
      await loadAfter([]);
    }
  }

  const outcome = filter("outcome", "All visits");
  const person = filter("person", "Anyone");
  const camera = filter("camera", "Anywhere");
  offer(outcome, OUTCOMES);
  offerPeople();
  const heading = h("h1", {}, isOfOneStranger ? "Visits of one stranger" : "Visits");
  const element = h("div", {}, heading, h("div.filters", {}, outcome, person, camera), list, more);
  return { element, onStatus, reload };
}
