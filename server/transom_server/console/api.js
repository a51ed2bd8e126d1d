// The HTTP API. The token travels only in a header, so no other site can make a browser send it.

import { sentence } from "./words.js";

const TOKEN = "transom-token";
const RETRY_MS = 2000;
const PATIENCE_MS = { read: 5000, change: 30_000, download: 600_000 };
const STREAM_SILENCE_MS = 35_000; // The server sends a comment every 15 s.

/** The server gave no answer, or cannot work just now. Asking again may help. */
export class Unreachable extends Error {}

export const storedToken = () => sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);

export function keepToken(token, { lasting = false } = {}) {
  dropToken();
  (lasting ? localStorage : sessionStorage).setItem(TOKEN, token);
}

export function dropToken() {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(TOKEN);
}

let serverAheadMs = 0;

/** By the server's clock, to about a second. The browser's may be wrong. */
export const serverTime = (laterMs = 0) => new Date(Date.now() + serverAheadMs + laterMs).toISOString();

/** A request, and what `read` makes of its response, within a time limit. */
async function send(method, path, body, read, { token, signal, patienceMs, keepalive } = {}) {
  const limit = patienceMs ?? PATIENCE_MS[method === "GET" ? "read" : "change"];
  const signals = [signal, limit < Infinity && AbortSignal.timeout(limit)].filter(Boolean);
  const lost = (error) => {
    const doubt = method === "GET" ? "" : " It may have made the change all the same.";
    throw signal?.aborted ? error : new Unreachable(`The server does not answer.${doubt}`);
  };
  const [type, content] =
    body instanceof Blob ? [body.type, body] : ["application/json", JSON.stringify(body)];
  const response = await fetch(`api/${path}`, {
    method,
    headers: { Authorization: `Bearer ${token ?? storedToken()}`, "Content-Type": type },
    body: content,
    signal: AbortSignal.any(signals),
    keepalive,
  }).catch(lost);
  if (response.headers.has("Date")) serverAheadMs = Date.parse(response.headers.get("Date")) - Date.now();
  if (response.ok) return read(response).catch(lost);
  if (response.status === 401 && !token) dispatchEvent(new Event("refused"));
  const { status } = response;
  const problem = await response.json().catch(() => ({ detail: `the server answered ${status}` }));
  // A change that the server failed on may be half done, so only a read is worth repeating then.
  const Kind = [502, 503, 504].includes(status) || (status >= 500 && method === "GET") ? Unreachable : Error;
  throw Object.assign(new Kind(sentence(problem.detail)), { status, problem });
}

export const call = (method, path, body, options) =>
  send(method, path, body, async (response) => (response.status === 204 ? null : response.json()), options);

export const get = (path, signal) => call("GET", path, undefined, { signal });

export async function download(path, filename) {
  const options = { patienceMs: PATIENCE_MS.download };
  const href = URL.createObjectURL(
    await send("GET", path, undefined, (response) => response.blob(), options),
  );
  Object.assign(document.createElement("a"), { href, download: filename }).click();
  URL.revokeObjectURL(href);
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Make a request until the server answers it, or until the signal. `onFailure` hears of each failure. */
export async function persist(request, signal, onFailure = () => {}, everyMs = RETRY_MS) {
  for (;;) {
    signal.throwIfAborted();
    try {
      return await request();
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      if (!signal.aborted) onFailure(error);
    }
    await pause(everyMs);
  }
}

/** Run `chore` now and then until the signal. The banner says when the server is out of reach. */
export async function repeat(chore, everyMs, signal, { whileHidden = false } = {}) {
  while (!signal.aborted) {
    if (whileHidden || !document.hidden)
      await chore().catch((error) => error.name === "AbortError" || console.warn(error));
    await pause(everyMs);
  }
}

/** Server-sent events, reconnecting. A hidden tab lets go: browsers allow only six connections to a host. */
export function listen(path, onEvent, signal, onOpen = () => {}) {
  async function connect() {
    const over = new AbortController();
    const [hangUp, until] = [() => over.abort(), AbortSignal.any([signal, over.signal])];
    document.addEventListener("visibilitychange", hangUp, { signal: until });
    addEventListener("unreachable", hangUp, { signal: until });
    let silence = setTimeout(hangUp, PATIENCE_MS.read);
    const heard = () => {
      clearTimeout(silence);
      silence = setTimeout(hangUp, STREAM_SILENCE_MS);
    };
    async function read(response) {
      heard();
      onOpen();
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      let rest = "";
      for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
        heard();
        const lines = (rest + piece.value).split("\n");
        rest = lines.pop();
        for (const line of lines) if (line.startsWith("data:")) onEvent(JSON.parse(line.slice(5)));
      }
    }
    await send("GET", path, undefined, read, { signal: until, patienceMs: Infinity }).finally(hangUp);
  }
  repeat(connect, RETRY_MS, signal);
}
