// The HTTP API. The token travels only in a header, so no other site can make a browser send it.

const TOKEN = "transom-token";
const RETRY_MS = 2000;

export const storedToken = () => sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);

export function keepToken(token, { lasting = false } = {}) {
  dropToken();
  (lasting ? localStorage : sessionStorage).setItem(TOKEN, token);
}

export function dropToken() {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(TOKEN);
}

async function send(method, path, body, options = {}) {
  const headers = {
    Authorization: `Bearer ${options.token ?? storedToken()}`,
    "Content-Type": "application/json",
  };
  const response = await fetch(`api/${path}`, {
    method,
    headers,
    body: JSON.stringify(body),
    ...options,
  }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401 && !options.token) dispatchEvent(new Event("refused"));
  const { detail } = await response
    .json()
    .catch(() => ({ detail: `the server answered ${response.status}` }));
  throw Object.assign(new Error(`${detail[0].toUpperCase()}${detail.slice(1)}.`), {
    status: response.status,
  });
}

export async function call(method, path, body, options) {
  const response = await send(method, path, body, options);
  return response.status === 204 ? null : response.json();
}

export const get = (path) => call("GET", path);

export async function download(path, filename) {
  const href = URL.createObjectURL(await (await send("GET", path)).blob());
  Object.assign(document.createElement("a"), { href, download: filename }).click();
  URL.revokeObjectURL(href);
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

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
  const connect = async () => {
    const hiding = new AbortController();
    document.addEventListener("visibilitychange", () => hiding.abort(), { once: true, signal });
    const response = await send("GET", path, undefined, { signal: AbortSignal.any([signal, hiding.signal]) });
    onOpen();
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
      const lines = (rest + piece.value).split("\n");
      rest = lines.pop();
      for (const line of lines) if (line.startsWith("data:")) onEvent(JSON.parse(line.slice(5)));
    }
  };
  repeat(connect, RETRY_MS, signal);
}
