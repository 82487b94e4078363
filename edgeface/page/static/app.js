// Logging in, switching between the views, and the status that all of them show.

import { liveView } from "./live.js";
import { peopleView } from "./people.js";
import { $, api, closeSheet, fill, form, h, sentence, session, sheet, toast } from "./ui.js";
import { visitsView } from "./visits.js";

const POLL_MS = 1000; // the daemon renews its status twice a second

// Each makes a view: { element, reload(), onStatus(status) }, of which the last is optional.
const VIEWS = { live: liveView, visits: visitsView, people: peopleView };

let view = null;
let lastStatus = null;

async function showView() {
  const [asked, query] = location.hash.slice(1).split("?");
  const name = Object.hasOwn(VIEWS, asked) ? asked : "live";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  closeSheet();
  view = VIEWS[name](new URLSearchParams(query));
  fill($("main"), view.element);
  await reloadAll();
}

function reloadAll() {
  return Promise.all([view.reload(), poll()]);
}

// Without an answer it is the last status with that as its problem, or null if there has been none.
async function fetchStatus() {
  try {
    return await api("status");
  } catch (error) {
    if (!lastStatus) {
      return null;
    }
    return { ...lastStatus, problems: [sentence(error.message)] };
  }
}

function showProblems(problems) {
  const box = $("#problems");
  // It is an alert, which a screen reader would read out again at each poll.
  if (box.textContent !== problems.join("")) {
    const notices = problems.map((text) => h("p.notice", {}, text));
    fill(box, notices);
  }
}

function hasNews(before, after) {
  return before.latest[0] !== after.latest[0] || before.training !== after.training || before.people !== after.people;
}

async function poll() {
  if (!session.token || document.hidden) {
    return;
  }
  const status = await fetchStatus();
  if (!status) {
    return;
  }
  $("#node").textContent = status.node;
  $("#training").hidden = !status.training;
  showProblems(status.problems);
  view.onStatus?.(status);
  if (lastStatus && hasNews(lastStatus, status)) {
    view.reload();
  }
  lastStatus = status;
}

function enter(token) {
  session.token = token;
  $("#login").hidden = true;
  $("#app").hidden = false;
  showView();
}

function showLogin() {
  session.token = null;
  $("#login").hidden = false;
  $("#app").hidden = true;
  closeSheet();
  fill($("main"));
  $("#login input").focus();
}

async function logIn(event) {
  event.preventDefault();
  const field = $("#login input");
  const complaint = $("#login .error");
  try {
    const { token } = await api("login", "POST", { password: field.value });
    field.value = "";
    complaint.textContent = "";
    enter(token);
  } catch (error) {
    complaint.textContent = sentence(error.message);
  }
}

async function logOut() {
  await api("logout", "POST");
  showLogin();
}

async function changePassword(passwords) {
  const { token } = await api("password", "POST", passwords);
  session.token = token;
  closeSheet();
  toast("The password is changed.");
}

function passwordField(label, name, autocomplete) {
  return h("label", {}, label, h("input", { name, autocomplete, type: "password", required: true }));
}

function showAccount() {
  const passwords = form(
    changePassword,
    passwordField("Present password", "password", "current-password"),
    passwordField("New password", "new", "new-password"),
    h("button.primary", {}, "Change password"),
  );
  sheet("Account", passwords, h("button", { onclick: logOut }, "Log out on all devices"));
}

$("#login").addEventListener("submit", logIn);
$("#account").addEventListener("click", showAccount);
$("dialog").addEventListener("click", (event) => {
  const isOnBackdrop = event.target === $("dialog");
  if (isOnBackdrop) {
    closeSheet();
  }
});
addEventListener("hashchange", () => {
  if (session.token) {
    showView();
  }
});
addEventListener("loggedout", showLogin);
addEventListener("changed", reloadAll);
// Any failed request that its caller does not handle ends here.
addEventListener("unhandledrejection", ({ reason }) => {
  if (reason.status !== 401) {
    toast(reason.message);
  }
});
setInterval(poll, POLL_MS);
api("session").then(({ token }) => enter(token), showLogin);
