// The cameras with their faces and health, the pause, and the latest visits.

import { url } from "../core/api.js";
import { Action, Pending, pill } from "../core/controls.js";
import { Component, h } from "../core/dom.js";
import { linkTo } from "../core/navigation.js";
import { resource } from "../core/resources.js";
import { state } from "../core/state.js";
import { capitalised, sentence } from "../core/wording.js";
import { label, toneOf, VisitCard } from "./cards.js";
import { setPaused } from "./shell.js";

const PICTURE_GAP_MS = 150; // smooth enough, and the device encodes each picture that is asked for
const PICTURE_TIMEOUT_MS = 5000;
const LATEST_VISITS = 5; // as tall as one camera's card
const FROM_THE_HUB = "This device is a satellite. It knows people once the hub has sent its model.";
const FIRST_STEPS =
  "Look at a camera for a few seconds and step away. Then open your visit below and give it your name.";

// Null while there is none to show.
async function fetchPicture(camera) {
  try {
    const signal = AbortSignal.timeout(PICTURE_TIMEOUT_MS);
    const response = await fetch(url(`cameras/${encodeURIComponent(camera)}/picture`), { signal });
    if (response.status !== 200) {
      return null;
    }
    const faces = JSON.parse(response.headers.get("X-Faces"));
    return { source: URL.createObjectURL(await response.blob()), faces };
  } catch {
    return null; // the feed says whether the device answers
  }
}

function faceBox(face) {
  const [left, top, width, height] = face.box.map((share) => `${100 * share}%`);
  const name = face.outcome !== "unclear" && h("span", {}, label(face));
  return h(`div.face.${toneOf(face)}`, { style: { left, top, width, height } }, name);
}

// A pill's tone and text, and a `cover` for a picture that is not live or a `remark` under one that is.
// Any health that is not named here is a warning.
function conditionOf({ health, detail }) {
  if (state.isLost || state.status.stuck) {
    return { tone: "neutral", text: "Unknown", cover: state.isLost ? "No contact with the device." : "Stopped." };
  }
  if (health === "ok") {
    return { tone: "good", text: "Watching" };
  }
  const text = capitalised(health.replaceAll("_", " "));
  const cause = sentence(detail || text);
  if (health === "starting" || health === "paused") {
    return { tone: "neutral", text, cover: cause };
  }
  if (health === "offline" || health === "frozen") {
    return { tone: "bad", text, cover: cause };
  }
  return { tone: "warning", text, remark: cause };
}

class CameraCard extends Component {
  state = { picture: null };
  isGone = false;

  componentDidMount() {
    this.watch();
  }

  componentWillUnmount() {
    this.isGone = true;
  }

  async watch() {
    let shown = null;
    while (!this.isGone) {
      const isWanted = !document.hidden && !state.isLost && !state.status?.paused;
      const picture = isWanted ? await fetchPicture(this.props.camera.name) : null;
      this.setState({ picture });
      await new Promise((resolve) => setTimeout(resolve, PICTURE_GAP_MS));
      URL.revokeObjectURL(shown?.source);
      shown = picture;
    }
    URL.revokeObjectURL(shown?.source);
  }

  render({ camera }, { picture }) {
    const { tone, text, cover, remark } = conditionOf(camera);
    const coverText = cover ?? (picture ? null : "Waiting for a picture.");
    const frame = h(
      "div.picture",
      {},
      picture && h("img", { src: picture.source, alt: `The ${camera.name} camera` }),
      coverText ? h("p.cover", {}, coverText) : picture.faces.map(faceBox),
    );
    const caption = h("div.row", {}, h("h2", {}, camera.name), pill(tone, text));
    return h("section.card.camera", {}, frame, caption, remark && h("p.quiet", {}, remark));
  }
}

function brokerPill(broker) {
  if (state.isLost) {
    return null;
  }
  if (broker === "none") {
    return pill("neutral", "No broker");
  }
  return pill(broker === "connected" ? "good" : "warning", `Broker ${broker}`);
}

function LatestVisits() {
  const latest = resource("latest", url("visits", { limit: LATEST_VISITS }), ["visits", "household"]);
  const visits = latest.data?.visits;
  const cards = visits?.map((visit) => h(VisitCard, { key: visit.id, visit, withDay: true }));
  return h(
    "section.stack",
    {},
    h("div.row", {}, h("h2", {}, "Latest visits"), h("a.button.plain", { href: linkTo("visits") }, "See all")),
    h(Pending, { of: latest }),
    visits?.length === 0 ? h("p.quiet", {}, "A visit shows here once it has ended.") : h("div.visits", {}, cards),
  );
}

export function LiveView() {
  const { broker, paused, people, cameras, role } = state.status;
  const pause = !paused && h(Action, { run: () => setPaused(true) }, "Pause");
  const firstSteps = role === "satellite" ? FROM_THE_HUB : FIRST_STEPS;
  const cards = cameras.map((camera) => h(CameraCard, { key: camera.name, camera }));
  return [
    h("div.row.title", {}, h("h1", {}, "Live"), brokerPill(broker), pause),
    people === 0 && h("div.card.welcome", {}, h("h2", {}, "Nobody is known yet"), h("p", {}, firstSteps)),
    h("div.columns", {}, h("div.cameras", {}, cards), h(LatestVisits)),
  ];
}
