// The household: photos, uploads, renaming and forgetting.

import {
  api,
  closeSheet,
  count,
  dayAndClock,
  fill,
  finishChange,
  form,
  h,
  photoUrl,
  refresh,
  sentence,
  sheet,
  toast,
} from "./ui.js";

const MOST_WARNINGS = 50; // a large household can have thousands
const FORGET_WARNING =
  "Their photos, visits and place in the model are deleted from this device. This cannot be undone.";
const PHOTO_HINT = "Five or more photos from different days work best. So does a short video, or naming a visit.";
const STRANGERS_HINT = "Faces like these get no name. Delete any that shows someone in the household.";

function whereabouts(person) {
  if (person.present) {
    return `At ${person.camera} now`;
  }
  if (person.last_seen) {
    return dayAndClock(new Date(person.last_seen));
  }
  return "Not seen yet";
}

function photoPicker(properties) {
  return h("input", { type: "file", accept: "image/*,video/*,.heic,.heif", multiple: true, ...properties });
}

// Someone without an id is new: their first photo makes them. If none is taken, the sheet stays as it is.
async function upload({ id, name }, files) {
  let person = id;
  let added = 0;
  const refusals = new Map(); // the files' names, by the reason
  for (const [index, file] of [...files].entries()) {
    toast(`Sending photo ${index + 1} of ${files.length}…`);
    try {
      const query = new URLSearchParams(person ? { person } : { name });
      const owner = await api(`photos?${query}`, "POST", file);
      person = owner.id;
      added += 1;
    } catch (error) {
      refusals.set(error.message, [...(refusals.get(error.message) ?? []), file.name]);
    }
  }
  const reasons = [...refusals].map(([reason, names]) => `${sentence(reason)} (${names.join(", ")}).`);
  if (added > 0) {
    finishChange([`Added ${count(added, "photo")} of ${name}.`, ...reasons].join(" "));
  } else if (reasons.length > 0) {
    toast(reasons.join(" "));
  }
}

function askFirst({ title, text, action, onclick }) {
  const cancel = h("button", { onclick: closeSheet }, "Cancel");
  const proceed = h("button.danger", { onclick }, action);
  sheet(title, h("p", {}, text), h("div.choices", {}, cancel, proceed));
}

function askToDelete(file) {
  async function remove() {
    await api(`photos?${new URLSearchParams({ file })}`, "DELETE");
    finishChange();
  }
  askFirst({
    title: "Delete this photo?",
    text: `${file} will be deleted from the device.`,
    action: "Delete",
    onclick: remove,
  });
}

function askToForget(person) {
  async function forget(event) {
    event.target.disabled = true;
    const { message } = await api(`people/${person.id}`, "DELETE");
    sheet("Forgotten", h("p", {}, message));
    refresh();
  }
  askFirst({ title: `Forget ${person.name}?`, text: FORGET_WARNING, action: "Forget", onclick: forget });
}

function photoTile({ file, status, reason, views }) {
  const caption = views > 0 ? `video, ${count(views, "view")}` : reason;
  return h(
    `figure.${status}`,
    {},
    h("img", { src: photoUrl(file), alt: "", loading: "lazy" }),
    h("button", { onclick: () => askToDelete(file), ariaLabel: `Delete ${file}` }, "✕"),
    caption && h("figcaption", {}, sentence(caption)),
  );
}

function renameForm(person) {
  async function rename({ name }) {
    await api(`people/${person.id}`, "PATCH", { name });
    finishChange(`Renamed to ${name}.`);
  }
  const field = h("input", { name: "name", value: person.name, required: true });
  return form(rename, h("label", {}, "Name", h("div.row", {}, field, h("button", {}, "Rename"))));
}

function showPerson(person) {
  const visitsLink = h("a", { href: `#visits?person=${person.id}` }, "Visits");
  const picker = photoPicker({ onchange: (event) => upload(person, event.target.files) });
  sheet(
    person.name,
    h("p.quiet", {}, `${whereabouts(person)} · `, visitsLink),
    h("div.photos", {}, person.photos.map(photoTile)),
    h("label", {}, "Add photos", picker),
    renameForm(person),
    h("button.danger", { onclick: () => askToForget(person) }, `Forget ${person.name}`),
  );
}

function showNewPerson() {
  const picker = photoPicker({ required: true });
  const fields = form(
    ({ name }) => upload({ name }, picker.files),
    h("label", {}, "Name", h("input", { name: "name", required: true, autocomplete: "off" })),
    h("label", {}, "Photos", picker),
    h("p.quiet", {}, PHOTO_HINT),
    h("button.primary", {}, "Add"),
  );
  sheet("Add a person", fields);
}

function portraitOf(photo) {
  if (!photo) {
    return h("span.portrait");
  }
  return h("img.portrait", { src: photoUrl(photo.file), alt: "", loading: "lazy" });
}

function personCard(person) {
  const used = person.photos.filter((photo) => photo.status === "used");
  const colour = person.present ? "identified" : "unclear";
  return h(
    "button.card.person",
    { onclick: () => showPerson(person) },
    portraitOf(used[0]),
    h("strong", {}, person.name),
    h("span.quiet", {}, count(used.length, "photo")),
    h(`span.pill.${colour}`, {}, whereabouts(person)),
  );
}

function strangersSection(photos) {
  if (photos.length === 0) {
    return [];
  }
  const open = () => sheet("Strangers", h("p.quiet", {}, STRANGERS_HINT), h("div.photos", {}, photos.map(photoTile)));
  return h("p", {}, h("button", { onclick: open }, `${count(photos.length, "photo")} of strangers`));
}

export function peopleView() {
  const grid = h("div.people");
  const marked = h("div");
  const advice = h("div");
  const add = h("button.primary", { onclick: showNewPerson }, "Add a person");
  const element = h("div", {}, h("div.row", {}, h("h1", {}, "People"), add), grid, marked, advice);

  async function reload() {
    const { people, strangers, warnings } = await api("people");
    if (people.length === 0) {
      fill(grid, h("p.empty", {}, "Nobody yet. Add photos, or name a visit."));
    } else {
      fill(grid, people.map(personCard));
    }
    fill(marked, strangersSection(strangers));
    const notices = warnings.slice(0, MOST_WARNINGS).map((text) => h("p.notice", {}, text));
    fill(advice, notices.length > 0 && h("h3", {}, "From the last training"), notices);
  }

  return { element, reload };
}
