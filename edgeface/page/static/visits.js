// The timeline, and the sheet that explains one visit and puts it right.

import { api, clock, closeSheet, count, day, fill, form, h, photoUrl, refresh, sheet, toast } from "./ui.js";

const PAGE = 60;
const started = (visit) => new Date(1000 * visit.started);
const picture = (visit) => h("img.portrait", { src: `/api/visits/${visit.id}/picture`, alt: "", loading: "lazy" });
const lasted = ({ duration }) => (duration < 90 ? `${Math.max(Math.round(duration), 1)} s` : `${Math.round(duration / 60)} min`);
export const label = (visit) => visit.name ?? (visit.outcome === "unclear" ? "Unclear" : "Stranger");

export function visitCard(visit) {
  const again = visit.outcome === "stranger" && visit.repeats > 1;
  const badge = visit.correction ? "Corrected" : again ? count(visit.repeats, "visit") : visit.outcome === "stranger" && "New";
  return h(
    "button.card.visit", { onclick: () => explain(visit.id) },
    picture(visit),
    h("span.text", {}, h("strong", {}, label(visit)), h("span.quiet", {}, `${clock(started(visit))} · ${visit.camera} · ${lasted(visit)}`)),
    badge && h(`span.pill.${visit.outcome}`, {}, badge),
  );
}

function scoreBar(person, score, threshold) {
  const [bar, mark] = [h(`i.${score >= threshold ? "identified" : "unclear"}`), h("b")];
  bar.style.width = `${100 * Math.max(score, 0)}%`;
  mark.style.left = `${100 * Math.min(threshold, 1)}%`;
  return h("div.score", {}, h("span", {}, person.name), h("span.track", {}, bar, mark), h("span", {}, score.toFixed(2)));
}

function reason(visit) {
  if (visit.announced === "identified") return "The score passed the threshold, with the runner-up clearly behind.";
  if (!visit.closest) return "There was nobody to compare this face with.";
  if (visit.announced === "unclear") return "The face was never clear enough, or was between two people.";
  return visit.score < visit.threshold ? "The face was seen well, and no score reached the threshold." : "The face was closer to one marked as a stranger.";
}

async function explain(id) {
  const [visit, { people }] = await Promise.all([api(`visits/${id}`), api("people")]);
  const path = `visits/${id}/correction`;
  const done = (message, undo) => (closeSheet(), refresh(), toast(message, undo));
  const undo = () => api(path, "DELETE").then(() => done("The correction is undone."));
  const back = visit.correction ? () => correct(visit.name) : undo;
  const correct = (name) => api(path, "PUT", { name }).then(() => done(name ? `Saved as ${name}.` : "Saved as a stranger.", back));
  const rank = (person) => (person.id === visit.closest?.id ? 0 : person.id === visit.runner_up?.id ? 1 : 2);
  const choices = people.sort((a, b) => rank(a) - rank(b)).slice(0, 12);
  const repeats = visit.repeats > 1 && h("a", { href: `#visits?lookalikes=${visit.lookalikes}` }, `All ${visit.repeats} visits of this face`);
  sheet(
    label(visit),
    h("div.summary", {}, picture(visit), h("div", {}, h("p", {}, `${day(started(visit))}, ${clock(started(visit))}`), h("p.quiet", {}, `${visit.camera} · ${lasted(visit)}`), repeats)),
    h("h3", {}, "Who is this?"),
    !visit.usable && h("p.quiet", {}, "This face is too poor to learn from."),
    h(
      "div.choices", {},
      visit.usable && choices.map(({ name }) => h("button", { onclick: () => correct(name) }, `This is ${name}`)),
      visit.usable && h("button", { onclick: () => correct(null) }, visit.name ? `Not ${visit.name}` : "Nobody we know"),
      visit.correction && h("button", { onclick: undo }, "Undo the correction"),
    ),
    visit.usable && form(({ name }) => correct(name), h("div.row", {}, h("input", { name: "name", placeholder: "A new person's name", ariaLabel: "A new person's name", required: true, autocomplete: "off" }), h("button.primary", {}, "Save"))),
    h("h3", {}, "Why"),
    h("p.quiet", {}, reason(visit), visit.closest && ` The mark is the threshold, ${visit.threshold.toFixed(2)}.`),
    visit.closest && scoreBar(visit.closest, visit.score, visit.threshold),
    visit.runner_up && scoreBar(visit.runner_up, visit.runner_up_score, visit.threshold),
    visit.nearest.length > 0 && [
      h("h3", {}, "Nearest photos"),
      h("div.photos", {}, visit.nearest.map(({ file, person, score }) => h("figure", {}, h("img", { src: photoUrl(file), alt: "" }), h("figcaption", {}, `${person.name} · ${score.toFixed(2)}`)))),
    ],
  );
}

// Within a day, one card stands for all the visits of one stranger, unless that stranger is what is being listed.
function byDay(visits, grouped) {
  const days = Map.groupBy(visits, (visit) => day(started(visit)));
  return [...days].map(([title, all]) => {
    const group = (visit) => (grouped && visit.outcome === "stranger" && visit.lookalikes) || visit.id;
    const firsts = [...Map.groupBy(all, group).values()].map(([first]) => first);
    return [h("h3", {}, title), h("div.visits.wide", {}, firsts.map(visitCard))];
  });
}

export function visits(query) {
  const list = h("div");
  const more = h("button", { hidden: true, onclick: () => load(shown) }, "Older visits");
  let shown = [];
  function filter(key, title) {
    const onchange = ({ target }) => (query.set(key, target.value), history.replaceState(null, "", `#visits?${query}`), load([]));
    return h("select", { onchange, ariaLabel: title, name: key }, h("option", { value: "" }, title));
  }
  function offer(select, options) {
    if (select.length === 1) select.append(...options.map(([value, text]) => h("option", { value, selected: query.get(select.name) === value }, text)));
  }
  async function load(newer) {
    const { visits } = await api(`visits?${query}&before=${newer.at(-1)?.started ?? "inf"}`);
    shown = [...newer, ...visits];
    more.hidden = visits.length < PAGE;
    fill(list, byDay(shown, !query.get("lookalikes")), !shown.length && h("p.empty", {}, "No visits to show."));
  }
  const [kind, person, camera] = [filter("outcome", "All visits"), filter("person", "Anyone"), filter("camera", "Anywhere")];
  offer(kind, [["identified", "Known"], ["stranger", "Strangers"], ["unclear", "Unclear"]]);
  api("people").then(({ people }) => offer(person, people.map(({ id, name }) => [id, name])));
  return {
    element: h("div", {}, h("h1", {}, query.get("lookalikes") ? "Visits of one stranger" : "Visits"), h("div.filters", {}, kind, person, camera), list, more),
    onStatus: (status) => offer(camera, Object.keys(status.cameras).map((name) => [name, name])),
    reload: () => shown.length <= PAGE && load([]),
  };
}
