// A photo with what the trainer made of it: as a tile, and as a sheet in which it can be deleted.

import { url } from "../core/api.js";
import { Action, Pending, Picture, pill, SheetHeading } from "../core/controls.js";
import { h } from "../core/dom.js";
import { closeSheet, openSheet } from "../core/navigation.js";
import { change } from "../core/resources.js";
import { state } from "../core/state.js";
import { count, sentence } from "../core/wording.js";
import { household } from "./household.js";

// The status is in it because the thumbnail changes once the trainer has found the face.
export function photoUrl({ file, status }) {
  return url("photos", { file, status });
}

// A rename changes the folder, and leaves the rest of the path.
function pathInFolder({ file }) {
  return file.slice(file.indexOf("/") + 1);
}

export function needsLook({ status, reason }) {
  return status !== "waiting" && reason !== "";
}

function inPlainWords(reason) {
  if (reason.startsWith("duplicate of ")) {
    return "It is a duplicate of another photo.";
  }
  return reason === "no face" ? "No face was found." : sentence(reason);
}

// A tone, a title of a word or two, and perhaps a sentence of detail.
export function verdictOn({ status, reason, views }) {
  if (status === "waiting") {
    const isLearning = state.status.training && !state.isLost;
    return { tone: "neutral", title: isLearning ? "Learning…" : "Not learned yet" };
  }
  if (status !== "used") {
    return { tone: "bad", title: "Not used", detail: inPlainWords(reason) };
  }
  if (reason) {
    return { tone: "warning", title: "Is it them?", detail: `It is used, but ${reason}.` };
  }
  return { tone: "good", title: "Learned", detail: views > 0 ? `A video, with ${count(views, "view")}.` : null };
}

// `owner` is a name, for a list that mixes people.
export function photoTile(photo, owner = null) {
  const { tone, title, detail } = verdictOn(photo);
  const path = pathInFolder(photo);
  const open = () => openSheet({ kind: "photo", person: photo.person, path });
  return h(
    `button.tile.${tone}`,
    { key: photo.person ? `${photo.person}/${path}` : photo.file, onClick: open },
    h(Picture, { source: photoUrl(photo) }),
    h("span.caption", {}, owner && h("b", {}, owner), h("strong", {}, title), detail && h("span", {}, detail)),
  );
}

function photoDetails(sheet, photo, isLast) {
  const { tone, title, detail } = verdictOn(photo);
  async function remove() {
    await change("DELETE", url("photos", { file: photo.file }));
    closeSheet(sheet);
  }
  const facts = h("div.facts", {}, pill(tone, title), h("p", {}, detail), h("p.quiet", {}, photo.file));
  return [
    h("div.summary", {}, h(Picture, { source: photoUrl(photo) }), facts),
    isLast && h("p.notice", {}, "This is their only photo in use. Without it they will not be recognised."),
    h(Action, { look: "button.danger", run: remove }, "Delete from the device"),
  ];
}

export function PhotoSheet({ sheet }) {
  const members = household();
  const person = members.data?.people.find(({ id }) => id === sheet.person);
  const photos = (sheet.person ? person?.photos : members.data?.strangers) ?? [];
  const photo = photos.find((each) => pathInFolder(each) === sheet.path);
  const used = photos.filter(({ status }) => status === "used");
  const isLast = Boolean(person) && used.length === 1 && used[0] === photo;
  return [
    h(SheetHeading, { sheet, title: person ? `Photo of ${person.name}` : "Photo" }),
    h(Pending, { of: members }),
    photo ? photoDetails(sheet, photo, isLast) : members.data && h("p.empty", {}, "This photo is no longer there."),
  ];
}
