// The household at a glance, adding a person, and the photos of strangers.

import { request, url } from "../core/api.js";
import {
  blaming,
  Form,
  field,
  formError,
  Pending,
  Picture,
  pill,
  SheetHeading,
  submitButton,
} from "../core/controls.js";
import { Component, h } from "../core/dom.js";
import { currentPlace, openSheet, replaceSheet } from "../core/navigation.js";
import { state, update } from "../core/state.js";
import { count } from "../core/wording.js";
import { household, hubNotice, isInView, isSatellite, whereabouts } from "./household.js";
import { needsLook, photoTile, photoUrl } from "./photos.js";
import { clearEnded, PICKER, Uploads, upload } from "./uploads.js";

const MOST_LISTED = 50; // warnings and doubtful photos, of which a large household can have thousands
const PHOTO_HINT = "Five or more photos from different days work best. So does a short video, or naming a visit.";
const STRANGERS_HINT = "Faces like these get no name. Delete any that shows someone in the household.";

function photoCounts(photos) {
  const used = photos.filter(({ status }) => status === "used").length;
  const waiting = photos.filter(({ status }) => status === "waiting").length;
  const unused = photos.length - used - waiting;
  const parts = [
    (used > 0 || photos.length === 0) && count(used, "photo"),
    waiting > 0 && `${waiting} to learn`,
    unused > 0 && `${unused} not used`,
  ];
  return parts.filter(Boolean).join(", ");
}

function personCard(person) {
  const portrait = person.photos.find(({ status, reason }) => status === "used" && !reason) ?? person.photos[0];
  return h(
    "button.card.person",
    { key: person.id, onClick: () => openSheet({ kind: "person", id: person.id }) },
    h(Picture, { source: portrait && photoUrl(portrait) }),
    h("strong", {}, person.name),
    h("span.quiet", {}, !isSatellite() && photoCounts(person.photos)),
    pill(isInView(person) ? "good" : "neutral", whereabouts(person)),
  );
}

function doubtfulPhotos(people) {
  const found = people.flatMap(({ name, photos }) => photos.filter(needsLook).map((photo) => ({ photo, name })));
  const tiles = found.slice(0, MOST_LISTED).map(({ photo, name }) => photoTile(photo, name));
  return tiles.length > 0 && h("section.stack", {}, h("h3", {}, "Photos to check"), h("div.tiles.roomy", {}, tiles));
}

function advice(warnings) {
  const notices = warnings.slice(0, MOST_LISTED).map((text) => h("p.notice", { key: text }, text));
  return notices.length > 0 && h("section.stack", {}, h("h3", {}, "From the last training"), notices);
}

function listing({ people, strangers, warnings }) {
  const nobody = h("p.empty", {}, "Nobody yet.", !isSatellite() && " Add photos, or name a visit.");
  if (isSatellite()) {
    return people.length > 0 ? h("div.people", {}, people.map(personCard)) : nobody;
  }
  const showStrangers = () => openSheet({ kind: "strangers" });
  const strangersButton = h("button", { onClick: showStrangers }, `${count(strangers.length, "photo")} of strangers`);
  return [
    people.length > 0 ? h("div.people", {}, people.map(personCard)) : nobody,
    strangers.length > 0 && h("p", {}, strangersButton),
    doubtfulPhotos(people),
    !state.status.training && advice(warnings), // it may be about what has just been mended
  ];
}

function forgottenNotice() {
  const dismiss = h("button", { onClick: () => update({ forgotten: null }) }, "OK");
  return h("div.notice.good.row", { role: "status" }, h("p", {}, state.forgotten), dismiss);
}

export function PeopleView() {
  const members = household();
  const add = h("button.primary", { onClick: () => openSheet({ kind: "newPerson" }) }, "Add a person");
  const isUncovered = currentPlace().sheets.length === 0;
  return [
    h("div.row.title", {}, h("h1", {}, "People"), !isSatellite() && add),
    isSatellite() && hubNotice(),
    state.forgotten && forgottenNotice(),
    isUncovered && h(Uploads, { uploads: state.uploads, withOwner: true }),
    h(Pending, { of: members }),
    members.data && listing(members.data),
  ];
}

export function StrangersSheet({ sheet }) {
  const members = household();
  const tiles = members.data?.strangers.map((photo) => photoTile(photo));
  return [
    h(SheetHeading, { sheet, title: "Strangers" }),
    h(Pending, { of: members }),
    h("p.quiet", {}, tiles?.length === 0 ? "There are no photos of strangers." : STRANGERS_HINT),
    h("div.tiles", {}, tiles),
  ];
}

// It stays, with its name and files, until the device has taken a photo. Then it becomes that person's sheet.
export class NewPersonSheet extends Component {
  owner = null; // of the last try

  uploads() {
    return state.uploads.filter(({ owner }) => owner === this.owner);
  }

  async add(element) {
    const name = element.elements.name.value;
    await blaming("name", request("POST", url("names/check"), { name }));
    clearEnded(this.uploads());
    this.owner = { name, onCreated: (id) => replaceSheet(this.props.sheet, { kind: "person", id }) };
    await upload(this.owner, element.elements.photos.files);
  }

  render({ sheet }) {
    const draw = (form) => [
      field(form, { label: "Name", name: "name", autocomplete: "off" }),
      field(form, { label: "Photos", name: "photos", hint: PHOTO_HINT, ...PICKER }),
      submitButton(form, "Add"),
      formError(form),
    ];
    return [
      h(SheetHeading, { sheet, title: "Add a person" }),
      h(Form, { submit: (element) => this.add(element), draw }),
      h(Uploads, { uploads: this.uploads() }),
    ];
  }
}
