// The timeline, with its filters and its download.

import { url } from "../core/api.js";
import { Pending, SheetHeading } from "../core/controls.js";
import { h } from "../core/dom.js";
import { changeQuery, linkTo, openSheet } from "../core/navigation.js";
import { resource } from "../core/resources.js";
import { day } from "../core/wording.js";
import { startOf, VisitCard } from "./cards.js";
import { household } from "./household.js";

const STEP_VISITS = 60;
const MOST_VISITS = 600; // as in page/timeline.py; older ones than these get a list of their own
const FILTERS = ["outcome", "person", "camera", "from", "to", "lookalikes"];
const OUTCOMES = [
  ["identified", "Known"],
  ["stranger", "Strangers"],
  ["unclear", "Unclear"],
];
const DOWNLOAD_HINT = "The file holds every visit that these choices let through, without pictures.";

// In seconds since 1970, by the browser's time zone. Null unless `date` is like 2027-01-31.
function midnightOf(date, daysLater = 0) {
  const midnight = new Date(`${date}T00:00`);
  midnight.setDate(midnight.getDate() + daysLater);
  return Number.isNaN(midnight.getTime()) ? null : midnight.getTime() / 1000;
}

function filtersForDevice(query) {
  return {
    outcome: query.get("outcome"),
    person: query.get("person"),
    camera: query.get("camera"),
    lookalikes: query.get("lookalikes"),
    since: midnightOf(query.get("from")),
    until: midnightOf(query.get("to"), 1),
  };
}

function setFilter(key, value) {
  changeQuery({ [key]: value, shown: null, cursor: null });
}

// `options` are pairs of a value and its text.
function choice(query, key, label, anything, options) {
  const chosen = query.get(key) ?? "";
  const all = [["", anything], ...options];
  if (!all.some(([value]) => value === chosen)) {
    all.push([chosen, chosen]); // the list still follows it, so it must show
  }
  const entries = all.map(([value, text]) => h("option", { key: value, value }, text));
  const onChange = (event) => setFilter(key, event.target.value);
  return h("label", {}, h("span", {}, label), h("select", { value: chosen, onChange }, entries));
}

function dateField(query, key, label) {
  const onChange = (event) => setFilter(key, event.target.value);
  return h("label.date", {}, h("span", {}, label), h("input", { type: "date", value: query.get(key) ?? "", onChange }));
}

function Filters({ query }) {
  const people = household().data?.people ?? [];
  const cameras = resource("cameras", url("cameras"), ["visits"]).data?.cameras ?? [];
  const personOptions = people.map(({ id, name }) => [id, name]);
  const cameraOptions = cameras.map((name) => [name, name]);
  return h(
    "div.filters",
    {},
    choice(query, "outcome", "Kind", "All", OUTCOMES),
    choice(query, "person", "Person", "Anyone", personOptions),
    choice(query, "camera", "Camera", "Any", cameraOptions),
    dateField(query, "from", "From"),
    dateField(query, "to", "To"),
  );
}

// The newest visit of each stranger stands for all of theirs. One that was corrected has its own outcome to show.
function cardsOf(visits, showsRepeats) {
  function keyOf(visit) {
    const isGrouped = visit.outcome === "stranger" && visit.lookalikes && !visit.correction;
    return isGrouped && !showsRepeats ? `face ${visit.lookalikes}` : visit.id;
  }
  return [...Map.groupBy(visits, keyOf)].map(([key, [visit]]) => h(VisitCard, { key, visit }));
}

function daySections(visits, showsRepeats) {
  const byDay = Map.groupBy(visits, (visit) => startOf(visit).toDateString());
  return [...byDay].map(([key, ofDay]) => {
    const heading = h("h3", {}, day(startOf(ofDay[0])));
    return h("section.stack", { key }, heading, h("div.visits.wide", {}, cardsOf(ofDay, showsRepeats)));
  });
}

function olderButton(query, limit, visits) {
  if (limit < MOST_VISITS) {
    return h("button", { onClick: () => changeQuery({ shown: limit + STEP_VISITS }) }, "Older visits");
  }
  const next = new URLSearchParams(query);
  next.set("cursor", visits.at(-1).cursor);
  next.delete("shown");
  return h("a.button", { href: linkTo("visits", next) }, "Older visits");
}

// All that is shown comes in one request, so a change reaches every card however far the owner has scrolled.
function Timeline({ query }) {
  const limit = Math.min(Number(query.get("shown")) || STEP_VISITS, MOST_VISITS);
  const chosen = { ...filtersForDevice(query), cursor: query.get("cursor") };
  const list = resource(url("visits", chosen), url("visits", { ...chosen, limit }), ["visits", "household"]);
  const visits = list.data?.visits ?? [];
  return [
    h(Pending, { of: list }),
    list.data && visits.length === 0 && h("p.empty", {}, "No visits to show."),
    daySections(visits, query.has("lookalikes")),
    list.data?.has_more && olderButton(query, limit, visits),
  ];
}

export function VisitsView({ query }) {
  const title = query.has("lookalikes") ? "Visits of one face" : "Visits";
  const isNarrowed = [...FILTERS, "cursor"].some((key) => query.has(key));
  const showAll = isNarrowed && h("a.button.plain", { href: linkTo("visits") }, "Show all");
  const download = h("button", { onClick: () => openSheet({ kind: "download" }) }, "Download");
  return [h("div.row.title", {}, h("h1", {}, title), showAll, download), h(Filters, { query }), h(Timeline, { query })];
}

export function DownloadSheet({ sheet, query }) {
  const chosen = { ...filtersForDevice(query), zone: Intl.DateTimeFormat().resolvedOptions().timeZone };
  return [
    h(SheetHeading, { sheet, title: "Download visits" }),
    h(Filters, { query }),
    h("p.quiet", {}, query.has("lookalikes") && "Of this face only. ", DOWNLOAD_HINT),
    h("a.button.primary", { href: url("visits.csv", chosen), download: "" }, "CSV, for a spreadsheet"),
    h("a.button", { href: url("visits.json", chosen), download: "" }, "JSON, for a program"),
  ];
}
