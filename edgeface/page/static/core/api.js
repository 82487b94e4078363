// Requests to the device. Paths are relative, so that the page also works under a proxy's sub-path.

const READ_TIMEOUT_MS = 20_000;
const PROXY_FAILURES = [502, 503, 504];
const NO_ANSWER = "the device does not answer";
const MAYBE_SAVED = "the device stopped answering, so this may not have been saved";

let pending = new AbortController();

// `status` is that of the device's answer, or null if there was none.
export class ApiError extends Error {
  constructor(message, status = null) {
    super(message);
    this.status = status;
  }
}

// `query` is an object, or a list of pairs. What is null, undefined or empty is left out.
export function url(path, query = {}) {
  const pairs = Array.isArray(query) ? query : Object.entries(query);
  const given = new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== "")).toString();
  return given ? `api/${path}?${given}` : `api/${path}`;
}

export function visitUrl(id, part = "", query = {}) {
  return url(`visits/${encodeURIComponent(id)}${part}`, query);
}

// A frozen device or a dead network leaves requests open for minutes.
export function abandonRequests() {
  pending.abort();
  pending = new AbortController();
}

async function send(address, options, noAnswer) {
  let response;
  let text;
  try {
    response = await fetch(address, options);
    text = await response.text();
  } catch {
    throw new ApiError(noAnswer);
  }
  if (PROXY_FAILURES.includes(response.status)) {
    throw new ApiError(noAnswer);
  }
  const isFromDevice = response.headers.get("Content-Type") === "application/json";
  if (!isFromDevice) {
    throw new ApiError(`the answer was not understood (HTTP ${response.status})`, response.status);
  }
  const result = JSON.parse(text);
  if (!response.ok) {
    throw new ApiError(result.error, response.status);
  }
  return result;
}

export function get(address) {
  const signal = AbortSignal.any([pending.signal, AbortSignal.timeout(READ_TIMEOUT_MS)]);
  return send(address, { signal }, NO_ANSWER);
}

export function logIn(password) {
  const signal = AbortSignal.timeout(READ_TIMEOUT_MS);
  return send(url("login"), { method: "POST", body: JSON.stringify({ password }), signal }, NO_ANSWER);
}

// `body` is a file, or anything that JSON can hold.
export async function request(method, address, body = undefined) {
  const { token } = await get(url("session")); // each time, since another tab may have begun a new session
  const options = { method, headers: { "X-CSRF-Token": token } };
  if (body instanceof Blob) {
    // It is never abandoned: on a slow link it can itself hold up the device's messages.
    return send(address, { ...options, body }, NO_ANSWER);
  }
  return send(address, { ...options, body: JSON.stringify(body), signal: pending.signal }, MAYBE_SAVED);
}
