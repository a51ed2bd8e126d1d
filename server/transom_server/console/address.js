// The address, #/PAGE?OPTIONS, holds what a page shows, so that a reload, Back and a shared link keep it.

export function address() {
  const [page, query] = location.hash.slice(2).split("?");
  return { page, options: new URLSearchParams(query) };
}

/** A query from the options that have a value. */
export const query = (options) => new URLSearchParams(Object.entries(options).filter(([, value]) => value));

export const link = (page, options = {}) => `#/${page}?${query(options)}`.replace(/\?$/, "");

/** Change some options without drawing the page anew. Back undoes a `step`. */
export function remember(changes, { step = false } = {}) {
  const { page, options } = address();
  const changed = link(page, { ...Object.fromEntries(options), ...changes });
  if (step) history.pushState({ step }, "", changed);
  else history.replaceState(history.state, "", changed);
}
