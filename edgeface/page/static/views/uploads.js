// Sending photos, one at a time. It goes on whichever sheet is open, and each file keeps its own outcome.
//
// An upload is in `state.uploads` until its photo is in the household's list, or the owner has cleared it away.

import { url } from "../core/api.js";
import { Picture } from "../core/controls.js";
import { h } from "../core/dom.js";
import { change } from "../core/resources.js";
import { redraw, state, update } from "../core/state.js";
import { sentence } from "../core/wording.js";

export const PICKER = { type: "file", accept: "image/*,video/*,.heic,.heif", multiple: true };

const STAGES = {
  queued: { tone: "neutral", title: "Waiting…" },
  sending: { tone: "neutral", title: "Sending…" },
  unsent: { tone: "bad", title: "Not sent" },
  refused: { tone: "bad", title: "Not added" },
  duplicate: { tone: "warning", title: "Already there" },
};

let uploadsMade = 0;
let queue = Promise.resolve();

function isUnderWay({ stage }) {
  return stage === "queued" || stage === "sending";
}

function drop(uploads) {
  for (const { preview } of uploads) {
    URL.revokeObjectURL(preview);
  }
  update({ uploads: state.uploads.filter((upload) => !uploads.includes(upload)) });
}

async function send(upload) {
  const { owner, file } = upload;
  upload.stage = "sending";
  redraw();
  try {
    const query = owner.id ? { person: owner.id } : { name: owner.name };
    const stored = await change("POST", url("photos", query), file);
    if (!owner.id) {
      owner.id = stored.id;
      owner.onCreated(stored.id);
    }
    if (stored.is_new) {
      drop([upload]);
    } else {
      upload.stage = "duplicate";
    }
  } catch (error) {
    const mayPass = !error.status || error.status >= 500;
    upload.stage = mayPass ? "unsent" : "refused";
    upload.detail = sentence(error.message);
  }
  redraw();
}

function enqueue(uploads) {
  for (const upload of uploads) {
    upload.stage = "queued";
    upload.detail = null;
    queue = queue.then(() => send(upload));
  }
  redraw();
  return queue;
}

// `owner` is { id, name }. Someone new is { name, onCreated(id) }, and is made by the first file that the device takes.
// Resolves once each file has its outcome.
export function upload(owner, files) {
  const uploads = [...files].map((file) => {
    uploadsMade += 1;
    const preview = file.type.startsWith("image/") ? URL.createObjectURL(file) : null;
    return { key: uploadsMade, owner, file, preview };
  });
  state.uploads = [...state.uploads, ...uploads];
  return enqueue(uploads);
}

export function clearEnded(uploads) {
  drop(uploads.filter((each) => !isUnderWay(each)));
}

function uploadTile({ key, owner, file, preview, stage, detail }, withOwner) {
  const { tone, title } = STAGES[stage];
  const caption = h(
    "span.caption",
    {},
    withOwner && h("b", {}, owner.name),
    h("strong", {}, title),
    h("span", {}, file.name),
    detail && h("span", {}, detail),
  );
  return h(`div.tile.${tone}`, { key }, h(Picture, { source: preview }), caption);
}

export function Uploads({ uploads, withOwner = false }) {
  if (uploads.length === 0) {
    return null;
  }
  const unsent = uploads.filter(({ stage }) => stage === "unsent");
  const buttons = h(
    "div.choices",
    {},
    unsent.length > 0 && h("button", { type: "button", onClick: () => enqueue(unsent) }, "Send again"),
    h("button", { type: "button", onClick: () => clearEnded(uploads) }, "Clear"),
  );
  const tiles = uploads.map((each) => uploadTile(each, withOwner));
  return h(
    "section.stack.uploads",
    {},
    h("h3", {}, "Uploads"),
    h("div.tiles", { role: "status" }, tiles),
    !uploads.every(isUnderWay) && buttons,
  );
}

addEventListener("beforeunload", (event) => {
  if (state.uploads.some(isUnderWay)) {
    event.preventDefault();
  }
});
