// What the views are built from: sheets, pictures, and buttons and forms that show their own failures.

import { Component, createRef, h } from "./dom.js";
import { closeSheet } from "./navigation.js";
import { state } from "./state.js";
import { sentence } from "./wording.js";

// `tone` is "good", "neutral", "warning" or "bad".
export function pill(tone, text) {
  return h(`span.pill.${tone}`, {}, text);
}

export function complaint(error) {
  return h("p.error", { role: "alert" }, sentence(error.message));
}

// What stands in place of a resource that has not come, or above one that could not be renewed.
export function Pending({ of }) {
  if (of.error?.status === 404) {
    return h("p.empty", {}, sentence(of.error.message));
  }
  const isExplainedByBanner = state.isLost && of.data;
  if (of.error && !isExplainedByBanner) {
    const retry = h("button", { onClick: () => of.reload() }, "Try again");
    return h("div.notice.row", { role: "alert" }, h("p", {}, `Cannot load this: ${of.error.message}.`), retry);
  }
  return !of.data && h("p.empty", {}, "Loading…");
}

// A modal dialog for as long as it is drawn.
export class Sheet extends Component {
  dialog = createRef();
  isGone = false;
  pressed = null; // the element on which the pointer last went down

  componentDidMount() {
    this.dialog.current.showModal();
  }

  componentWillUnmount() {
    this.isGone = true;
    this.dialog.current.close(); // which gives the focus back to what opened it
  }

  close() {
    if (!this.isGone) {
      closeSheet(this.props.sheet);
    }
  }

  // The dialog itself is the target only on its backdrop. A drag that merely ends there is selecting text.
  closeFromBackdrop(click) {
    if (click.target === this.dialog.current && this.pressed === this.dialog.current) {
      this.close();
    }
  }

  render({ sheet, children }) {
    const properties = {
      ref: this.dialog,
      "aria-labelledby": `title-${sheet.key}`,
      onClose: () => this.close(),
      onClick: (click) => this.closeFromBackdrop(click),
      onPointerDown: ({ target }) => {
        this.pressed = target;
      },
    };
    return h("dialog", properties, h("div.sheet", {}, children));
  }
}

export function SheetHeading({ sheet, title }) {
  const close = h("button.plain", { onClick: () => closeSheet(sheet), "aria-label": "Close" }, "✕");
  return h(
    "div.sheet-heading",
    {},
    h("div.row", {}, h("h2", { id: `title-${sheet.key}` }, title), close),
    state.isLost && h("p.notice.bad", {}, "No contact with the device. This may be out of date."),
  );
}

// A placeholder where there is no `source` or it does not load. That is tried again with each new contact.
export class Picture extends Component {
  render({ source }) {
    const attempt = `${state.connection} ${source}`;
    if (!source || this.state.failed === attempt) {
      return h("span.portrait.missing", { role: "img", "aria-label": "No picture" });
    }
    return h("img.portrait", {
      loading: "lazy",
      src: source,
      alt: "",
      onError: () => this.setState({ failed: attempt }),
    });
  }
}

// Does one thing at a time, and keeps its last failure.
class Attempt extends Component {
  state = { isBusy: false, error: null };

  async attempt(work) {
    if (this.state.isBusy) {
      return;
    }
    this.setState({ isBusy: true, error: null });
    try {
      await work();
      this.setState({ isBusy: false });
    } catch (error) {
      this.setState({ isBusy: false, error });
    }
  }
}

// A button for a request. While busy it is not `disabled`, which would take its focus.
export class Action extends Attempt {
  render({ look = "button", run, disabled, children }, { isBusy, error }) {
    const properties = { type: "button", disabled, "aria-busy": isBusy, onClick: () => this.attempt(run) };
    return [h(look, properties, children), error && complaint(error)];
  }
}

// `submit` gets the form's element. `draw` gets { isBusy, error }, for `field` and `submitButton`.
export class Form extends Attempt {
  render({ submit, draw }) {
    const onSubmit = (event) => {
      event.preventDefault();
      this.attempt(() => submit(event.target));
    };
    return h("form", { onSubmit }, draw(this.state));
  }
}

// An error that a form shows by the field of this name.
export function mistake(name, message) {
  return Object.assign(new Error(message), { field: name });
}

// The device's refusal of a request is put down to that field. A lost network is not.
export async function blaming(name, promise) {
  try {
    return await promise;
  } catch (error) {
    throw error.status ? mistake(name, error.message) : error;
  }
}

// The other properties are the input's. `beside` is a button on the same line.
export function field(form, { label, hint, beside, ...properties }) {
  const error = form.error?.field === properties.name && form.error;
  const input = h("input", { required: true, "aria-invalid": Boolean(error), ...properties });
  return h(
    "div.field",
    {},
    h("div.row.bottom", {}, h("label", {}, label, input), beside),
    hint && h("p.quiet", {}, hint),
    error && complaint(error),
  );
}

export function submitButton(form, text, look = "button.primary") {
  return h(look, { "aria-busy": form.isBusy }, text);
}

// For a failure that is no field's.
export function formError(form) {
  return form.error && !form.error.field && complaint(form.error);
}

export function checkbox(text, checked, onChange) {
  const box = h("input", { type: "checkbox", checked, onChange: (event) => onChange(event.target.checked) });
  return h("label.check", {}, box, text);
}
