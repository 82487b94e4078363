// Logging in and out, and changing the password.

import { logIn, request, url } from "../core/api.js";
import {
  Action,
  blaming,
  checkbox,
  Form,
  field,
  formError,
  mistake,
  SheetHeading,
  submitButton,
} from "../core/controls.js";
import { Component, h } from "../core/dom.js";
import { connect } from "../core/feed.js";

const SHORTEST_PASSWORD = 10; // as in page/login.py

async function enter(element) {
  await blaming("password", logIn(element.elements.password.value));
  connect();
}

export function Login() {
  const password = { label: "Password", name: "password", type: "password", autocomplete: "current-password" };
  const draw = (form) => [field(form, { ...password, autofocus: true }), submitButton(form, "Log in"), formError(form)];
  return h(
    "main.card.login",
    {},
    h("img", { src: "static/logo.svg", alt: "", width: 56, height: 56 }),
    h("h1", {}, "edgeface"),
    h(Form, { submit: enter, draw }),
    h(
      "p.quiet",
      {},
      "The first password is in the file ",
      h("code", {}, "first-password"),
      " in the device's state folder.",
    ),
  );
}

async function logOut() {
  await request("POST", url("logout"));
  connect();
}

export class AccountSheet extends Component {
  state = { isRevealed: false, isChanged: false };

  async changePassword(element) {
    const { present, chosen, repeated } = element.elements;
    this.setState({ isChanged: false });
    if ([...chosen.value].length < SHORTEST_PASSWORD) {
      throw mistake("chosen", "this is too short");
    }
    if (repeated.value !== chosen.value) {
      throw mistake("repeated", "the two new passwords differ");
    }
    await blaming("present", request("POST", url("password"), { password: present.value, new: chosen.value }));
    element.reset();
    this.setState({ isChanged: true, isRevealed: false });
    connect();
  }

  fields(form) {
    const { isRevealed, isChanged } = this.state;
    const type = isRevealed ? "text" : "password";
    const hint = `At least ${SHORTEST_PASSWORD} characters.`;
    return [
      field(form, { label: "Present password", name: "present", type, autocomplete: "current-password" }),
      field(form, { label: "New password", name: "chosen", type, autocomplete: "new-password", hint }),
      field(form, { label: "Repeat it", name: "repeated", type, autocomplete: "new-password" }),
      checkbox("Show the passwords", isRevealed, (checked) => this.setState({ isRevealed: checked })),
      submitButton(form, "Change password"),
      formError(form),
      isChanged && h("p.notice.good", { role: "status" }, "The password is changed. Other devices must log in again."),
    ];
  }

  render({ sheet }) {
    return [
      h(SheetHeading, { sheet, title: "Account" }),
      h(Form, { submit: (element) => this.changePassword(element), draw: (form) => this.fields(form) }),
      h(Action, { run: logOut }, "Log out on all devices"),
    ];
  }
}
