// The sheet of one person, and the one that forgets them.

import { request, url } from "../core/api.js";
import {
  Action,
  blaming,
  checkbox,
  Form,
  field,
  formError,
  Pending,
  SheetHeading,
  submitButton,
} from "../core/controls.js";
import { Component, h } from "../core/dom.js";
import { closeSheet, linkTo, openSheet } from "../core/navigation.js";
import { change } from "../core/resources.js";
import { state, update } from "../core/state.js";
import { count } from "../core/wording.js";
import { household, hubNotice, isInView, isSatellite, whereabouts } from "./household.js";
import { photoTile } from "./photos.js";
import { PICKER, Uploads, upload } from "./uploads.js";

const GONE = "This person is no longer in the household.";

function personUrl({ id }) {
  return url(`people/${encodeURIComponent(id)}`);
}

function lastSeen(person) {
  if (person.last_seen && !isInView(person)) {
    return `Last seen at ${person.camera}: ${whereabouts(person)}`;
  }
  return whereabouts(person);
}

function photoPicker({ id, name }) {
  function onChange(event) {
    upload({ id, name }, event.target.files);
    event.target.value = ""; // so that the same file can be chosen again
  }
  return h("label.button.picker", {}, "Add photos", h("input", { ...PICKER, onChange }));
}

function renameForm(person) {
  async function submit(element) {
    await blaming("name", change("PATCH", personUrl(person), { name: element.elements.name.value }));
    element.reset(); // the field follows the device again
  }
  const name = { label: "Name", name: "name", defaultValue: person.name, autocomplete: "off" };
  const draw = (form) => [field(form, { ...name, beside: submitButton(form, "Rename", "button") }), formError(form)];
  return h(Form, { submit, draw });
}

function personDetails(sheet, person) {
  const visits = h("a.button.plain", { href: linkTo("visits", { person: person.id }) }, "Visits");
  const tiles = person.photos.map((photo) => photoTile(photo));
  const askToForget = () => openSheet({ kind: "forget", id: person.id, from: sheet.key });
  const seen = h("div.row", {}, h("p.quiet", {}, lastSeen(person)), visits);
  if (isSatellite()) {
    return [seen, hubNotice()];
  }
  return [
    seen,
    tiles.length > 0 ? h("div.tiles", {}, tiles) : h("p.quiet", {}, "There are no photos of them on this device."),
    h(Uploads, { uploads: state.uploads.filter(({ owner }) => owner.id === person.id) }),
    photoPicker(person),
    renameForm(person),
    h("button.danger", { onClick: askToForget }, `Forget ${person.name}`),
  ];
}

export function PersonSheet({ sheet }) {
  const members = household();
  const person = members.data?.people.find(({ id }) => id === sheet.id);
  return [
    h(SheetHeading, { sheet, title: person?.name ?? "Person" }),
    h(Pending, { of: members }),
    person ? personDetails(sheet, person) : members.data && h("p.empty", {}, GONE),
  ];
}

// Two controls in two places must be used, in order, so no slip of a finger can do it.
export class ForgetSheet extends Component {
  state = { isSure: false };

  async forget(person) {
    const { message } = await request("DELETE", personUrl(person));
    update({ forgotten: message, uploads: state.uploads.filter(({ owner }) => owner.id !== person.id) });
    closeSheet({ key: this.props.sheet.from });
  }

  question(person) {
    const { isSure } = this.state;
    const lost = `${count(person.photos.length, "photo")}, their visits and their place in the model`;
    const reach = state.status.role === "hub" ? "every device of the household" : "this device";
    return [
      h("p", {}, `This deletes their ${lost} from ${reach}. It cannot be undone.`),
      checkbox(`Yes, delete everything about ${person.name}`, isSure, (value) => this.setState({ isSure: value })),
      h(
        "div.choices.even",
        {},
        h("button", { onClick: () => closeSheet(this.props.sheet) }, "Cancel"),
        h(Action, { look: "button.danger", run: () => this.forget(person), disabled: !isSure }, "Forget"),
      ),
    ];
  }

  render({ sheet }) {
    const members = household();
    const person = members.data?.people.find(({ id }) => id === sheet.id);
    return [
      h(SheetHeading, { sheet, title: person ? `Forget ${person.name}?` : "Forget" }),
      h(Pending, { of: members }),
      person ? this.question(person) : members.data && h("p.empty", {}, GONE),
    ];
  }
}
