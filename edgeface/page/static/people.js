// The household: photos, uploads, renaming and forgetting.

import { api, clock, closeSheet, count, day, fill, form, h, photoUrl, refresh, sentence, sheet, toast } from "./ui.js";

const used = (person) => person.photos.filter((photo) => photo.status === "used");
const picker = (options) => h("input", { type: "file", accept: "image/*,.heic,.heif", multiple: true, ...options });

function whereabouts({ present, camera, last_seen }) {
  if (present) return `At ${camera} now`;
  return last_seen ? `${day(new Date(last_seen))}, ${clock(new Date(last_seen))}` : "Not seen yet";
}

async function upload(name, files) {
  const refused = [];
  for (const [i, file] of [...files].entries()) {
    toast(`Sending photo ${i + 1} of ${files.length}…`);
    await api(`photos?${new URLSearchParams({ name })}`, "POST", file).catch((error) => refused.push(`${file.name}: ${error.message}.`));
  }
  closeSheet();
  refresh();
  toast([`Added ${count(files.length - refused.length, "photo")} of ${name}.`, ...refused].join(" "));
}

function confirmed(title, text, action, act) {
  const buttons = [h("button", { onclick: closeSheet }, "Cancel"), h("button.danger", { onclick: act }, action)];
  sheet(title, h("p", {}, text), h("div.choices", {}, buttons));
}

function photoTile({ file, status, reason }) {
  const remove = () => api(`photos?${new URLSearchParams({ file })}`, "DELETE").then(() => (closeSheet(), refresh()));
  const onclick = () => confirmed("Delete this photo?", `${file} will be deleted from the device.`, "Delete", remove);
  const image = h("img", { src: photoUrl(file), alt: "", loading: "lazy" });
  return h(`figure.${status}`, {}, image, h("button", { onclick, ariaLabel: `Delete ${file}` }, "✕"), reason && h("figcaption", {}, sentence(reason)));
}

function details(person) {
  const path = `people/${person.id}`;
  const rename = ({ name }) => api(path, "PATCH", { name }).then(() => (closeSheet(), refresh(), toast(`Renamed to ${name}.`)));
  const forget = ({ target }) => {
    target.disabled = true;
    return api(path, "DELETE").then(({ message }) => (sheet("Forgotten", h("p", {}, message)), refresh()));
  };
  const warning = "Their photos, visits and place in the model are deleted from this device. This cannot be undone.";
  sheet(
    person.name,
    h("p.quiet", {}, `${whereabouts(person)} · `, h("a", { href: `#visits?person=${person.id}` }, "Visits")),
    h("div.photos", {}, person.photos.map(photoTile)),
    h("label", {}, "Add photos", picker({ onchange: ({ target }) => upload(person.name, target.files) })),
    form(rename, h("label", {}, "Name", h("div.row", {}, h("input", { name: "name", value: person.name, required: true }), h("button", {}, "Rename")))),
    h("button.danger", { onclick: () => confirmed(`Forget ${person.name}?`, warning, "Forget", forget) }, `Forget ${person.name}`),
  );
}

function add() {
  const files = picker({ required: true });
  const name = h("label", {}, "Name", h("input", { name: "name", required: true, autocomplete: "off" }));
  const hint = h("p.quiet", {}, "Five or more photos from different days work best. So does naming a visit.");
  sheet("Add a person", form(({ name }) => upload(name, files.files), name, h("label", {}, "Photos", files), hint, h("button.primary", {}, "Add")));
}

function personCard(person) {
  const [first] = used(person);
  return h(
    "button.card.person", { onclick: () => details(person) },
    first ? h("img.portrait", { src: photoUrl(first.file), alt: "", loading: "lazy" }) : h("span.portrait"),
    h("strong", {}, person.name),
    h("span.quiet", {}, count(used(person).length, "photo")),
    h(`span.pill.${person.present ? "identified" : "unclear"}`, {}, whereabouts(person)),
  );
}

export function people() {
  const [grid, advice] = [h("div.people"), h("div")];
  async function reload() {
    const { people, warnings } = await api("people");
    fill(grid, people.map(personCard), !people.length && h("p.empty", {}, "Nobody yet. Add photos, or name a visit."));
    fill(advice, warnings.length > 0 && h("h3", {}, "From the last training"), warnings.slice(0, 50).map((text) => h("p.notice", {}, text)));
  }
  return { element: h("div", {}, h("div.row", {}, h("h1", {}, "People"), h("button.primary", { onclick: add }, "Add a person")), grid, advice), reload };
}
