// Preact, with a short way to give an element's classes.

import { createElement } from "../vendor/preact-11.3.0.js";

export { Component, createRef, render } from "../vendor/preact-11.3.0.js";

// `kind` is a component, or a tag with its classes, such as "p.quiet".
// Text is never parsed, so a name cannot become markup. A child that is false, null or undefined draws nothing.
export function h(kind, properties = {}, ...children) {
  if (typeof kind !== "string") {
    return createElement(kind, properties, ...children);
  }
  const [tag, ...classes] = kind.split(".");
  return createElement(tag, { class: classes.join(" ") || undefined, ...properties }, ...children);
}
