// The page's views and sheets, and its start.
//
// Everything is drawn from one state (core/state.js), the address and the fetched resources. Preact changes only what
// differs from the last drawing, which keeps scroll, focus and typed text.

import { Sheet } from "./core/controls.js";
import { h, render } from "./core/dom.js";
import { connect } from "./core/feed.js";
import { currentPlace } from "./core/navigation.js";
import { dropUnused } from "./core/resources.js";
import { onChange, redraw, state } from "./core/state.js";
import { ignoreDoubleTaps } from "./core/taps.js";
import { AccountSheet, Login } from "./views/account.js";
import { DevicesView, RemoveDeviceSheet } from "./views/devices.js";
import { LiveView } from "./views/live.js";
import { NewPersonSheet, PeopleView, StrangersSheet } from "./views/people.js";
import { ForgetSheet, PersonSheet } from "./views/person.js";
import { PhotoSheet } from "./views/photos.js";
import { Banners, Header, NoContact } from "./views/shell.js";
import { TeachView } from "./views/teach.js";
import { VisitSheet } from "./views/visit.js";
import { DownloadSheet, VisitsView } from "./views/visits.js";

const CALENDAR_MS = 1000;

// By the name in the address. An icon is the path of a 24 px drawing.
const VIEWS = {
  live: {
    title: "Live",
    icon: "M5.5 6h7a3 3 0 0 1 3 3v6a3 3 0 0 1-3 3h-7a3 3 0 0 1-3-3V9a3 3 0 0 1 3-3zm10 5 6-3.5v9l-6-3.5",
    component: LiveView,
  },
  visits: { title: "Visits", icon: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zm0 4v5l3 2", component: VisitsView },
  teach: { title: "Teach", icon: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zm-4 9.5 3 3 5-6", component: TeachView },
  people: {
    title: "People",
    icon: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4 20a8 6 0 0 1 16 0",
    component: PeopleView,
  },
  devices: {
    title: "Devices",
    icon: "M9 3h6v6H9zM3 15h6v6H3zm12 0h6v6h-6zM12 9v3m-6 3v-3h12v3",
    component: DevicesView,
  },
};

// By the `kind` that is given to `openSheet`
const SHEETS = {
  account: AccountSheet,
  download: DownloadSheet,
  forget: ForgetSheet,
  newPerson: NewPersonSheet,
  person: PersonSheet,
  photo: PhotoSheet,
  removeDevice: RemoveDeviceSheet,
  strangers: StrangersSheet,
  visit: VisitSheet,
};

// Only a hub has other devices, and a satellite learns nothing itself.
function viewsFor(role) {
  const hidden = { hub: [], satellite: ["teach", "devices"] }[role] ?? ["devices"];
  return Object.fromEntries(Object.entries(VIEWS).filter(([name]) => !hidden.includes(name)));
}

function Page() {
  if (state.needsLogin) {
    return h(Login);
  }
  if (!state.status) {
    return h("main", {}, h(NoContact));
  }
  const { view, query, sheets } = currentPlace();
  const views = viewsFor(state.status.role);
  const shown = Object.hasOwn(views, view) ? view : "live";
  return [
    h(Header, { views, shown }),
    h("main", {}, h(Banners, { shown }), h(VIEWS[shown].component, { query })),
    sheets.map((sheet) => h(Sheet, { key: sheet.key, sheet }, h(SHEETS[sheet.kind], { sheet, query }))),
  ];
}

function draw() {
  const focused = document.activeElement;
  render(h(Page), document.getElementById("page"));
  // Some browsers take the focus from an element that is moved, as a card is when it overtakes another.
  if (document.activeElement === document.body && focused?.isConnected) {
    focused.focus({ preventScroll: true });
  }
  dropUnused();
}

// "Today" becomes "Yesterday" with no word from the device.
function redrawEachNewDay() {
  let drawnOn = new Date().toDateString();
  setInterval(() => {
    const today = new Date().toDateString();
    if (today !== drawnOn) {
      drawnOn = today;
      redraw();
    }
  }, CALENDAR_MS);
}

onChange(draw);
ignoreDoubleTaps();
redrawEachNewDay();
connect();
