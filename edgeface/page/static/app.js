// Logging in, switching between the views, and the status that all of them show.

import { live } from "./live.js";
import { people } from "./people.js";
import { $, api, closeSheet, fill, form, h, sentence, session, sheet, toast } from "./ui.js";
import { visits } from "./visits.js";

const views = { live, visits, people };
let view, lastStatus;

// A view is { element, onStatus(status), reload() }; the last two are optional.
async function show() {
  const [name, query] = location.hash.slice(1).split("?");
  const chosen = Object.hasOwn(views, name) ? name : "live";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${chosen}` ? "page" : null;
  closeSheet();
  view = views[chosen](new URLSearchParams(query));
  fill($("main"), view.element);
  await Promise.all([view.reload?.(), poll()]);
}

async function poll() {
  if (!session.token || document.hidden) return;
  const status = await api("status").catch((error) => ({ ...lastStatus, problems: [sentence(error.message)] }));
  if (!status.node) return;
  $("#node").textContent = status.node;
  $("#training").hidden = !status.training;
  const problems = status.problems.map((text) => h("p.notice", {}, text));
  if ($("#problems").textContent !== status.problems.join("")) fill($("#problems"), problems);
  view.onStatus?.(status);
  const news = (of) => `${of.latest} ${of.training} ${of.people}`;
  if (lastStatus && news(lastStatus) !== news(status)) view.reload?.();
  lastStatus = status;
}

function enter(token) {
  session.token = token;
  $("#login").hidden = Boolean(token);
  $("#app").hidden = !token;
  if (token) return show();
  closeSheet();
  fill($("main"));
  $("#login input").focus();
}

$("#login").onsubmit = async (event) => {
  event.preventDefault();
  try {
    const { token } = await api("login", "POST", { password: $("#login input").value });
    $("#login .error").textContent = $("#login input").value = "";
    enter(token);
  } catch (error) {
    $("#login .error").textContent = sentence(error.message);
  }
};

$("#account").onclick = () => {
  const field = (label, name, autocomplete) => h("label", {}, label, h("input", { name, autocomplete, type: "password", required: true }));
  const change = async (passwords) => {
    session.token = (await api("password", "POST", passwords)).token;
    closeSheet();
    toast("The password is changed.");
  };
  sheet(
    "Account",
    form(change, field("Present password", "password", "current-password"), field("New password", "new", "new-password"), h("button.primary", {}, "Change password")),
    h("button", { onclick: () => api("logout", "POST").then(() => enter(null)) }, "Log out on all devices"),
  );
};

$("dialog").addEventListener("click", (event) => event.target === $("dialog") && closeSheet());
addEventListener("hashchange", () => session.token && show());
addEventListener("loggedout", () => enter(null));
addEventListener("changed", () => Promise.all([view.reload?.(), poll()]));
addEventListener("unhandledrejection", ({ reason }) => reason.status !== 401 && toast(reason.message));
setInterval(poll, 1000);
api("session").then(({ token }) => enter(token), () => enter(null));
