// Data that the views fetch. A view names what it needs as it is drawn, and that is kept current until none does.

import { get, request } from "./api.js";
import { redraw, state } from "./state.js";

const RETRY_MS = 5000;

const resources = new Map(); // by name

class Resource {
  data = null; // it stays through a reload, and through a failure
  error = null;
  isUsed = true;
  #address = null;
  #stamp = null; // of all that the data depends on
  #isStale = false;
  #loading = null;
  #retry = null;

  want(address, stamp) {
    this.isUsed = true;
    this.#address = address;
    if (stamp !== this.#stamp) {
      this.#stamp = stamp;
      this.reload();
    }
  }

  // Resolves once `data` is at least as new as this call. One request runs at a time, so none can overtake another.
  reload() {
    this.#isStale = true;
    this.#loading ??= this.#loadWhileStale();
    return this.#loading;
  }

  drop() {
    this.#address = null;
    clearTimeout(this.#retry);
  }

  async #loadWhileStale() {
    do {
      this.#isStale = false;
      await this.#load();
      redraw();
    } while (this.#isStale && this.#address);
    this.#loading = null;
  }

  async #load() {
    clearTimeout(this.#retry);
    try {
      this.data = await get(this.#address);
      this.error = null;
    } catch (error) {
      this.error = error;
      if (error.status === 404) {
        this.data = null;
      } else if (this.#address) {
        this.#retry = setTimeout(() => this.reload(), RETRY_MS);
      }
    }
  }
}

// `revisions` names those of the status on which it depends. Under one `name`, the old data stays while that of a new
// `address` is on its way.
export function resource(name, address, revisions) {
  if (!resources.has(name)) {
    resources.set(name, new Resource());
  }
  const stamp = JSON.stringify([address, state.connection, revisions.map((key) => state.status.revisions[key])]);
  const found = resources.get(name);
  found.want(address, stamp);
  return found;
}

// After the whole page has been drawn.
export function dropUnused() {
  for (const [name, found] of resources) {
    if (!found.isUsed) {
      found.drop();
      resources.delete(name);
    }
    found.isUsed = false;
  }
}

export function reloadAll() {
  return Promise.all([...resources.values()].map((found) => found.reload()));
}

// Resolves once the page shows the change, so that its button is never offered again for what is already done.
export async function change(method, address, body = undefined) {
  const result = await request(method, address, body);
  await reloadAll();
  return result;
}
