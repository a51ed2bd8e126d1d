// A list that the server gives in pages, newest first, and that takes in news at its top.

import { persist, repeat } from "../api.js";
import { h, say, show } from "../dom.js";
import { button } from "../parts/controls.js";

const NEWS_EVERY_MS = 500;

/**
 * `read(cursor)` resolves to `{ items, next }`. Each item is drawn by `row` into `rows`, which lies in `frame`.
 * It shows no rows, and never `nothing`, until the server has answered.
 */
export function listing({ read, key, row, rows, frame = rows, nothing, onLoaded = () => {} }, signal) {
  const status = h("p.muted", { role: "status" }, "Loading…");
  const older = button("Show older", () => load(next), ".wide.repeatable");
  const element = h("div.listing", {}, status);
  const drawn = new Map();
  let next;
  let hasNews = false;

  function draw(item) {
    const [before, text] = [drawn.get(key(item)), JSON.stringify(item)];
    if (before?.text === text) return before.element;
    const fresh = row(item);
    before?.element.replaceWith(fresh);
    drawn.set(key(item), { text, element: fresh });
    return fresh;
  }

  function settle() {
    say(status, "");
    older.hidden = next === null;
    if (!drawn.size) show(element, nothing);
    else if (!element.contains(frame)) show(element, frame, status, older);
    onLoaded([...drawn.keys()]);
  }

  async function load(cursor) {
    const failed = (error) => say(status, `${error.message} Trying again…`);
    const page = await persist(() => read(cursor), signal, failed);
    rows.append(...page.items.map(draw));
    next = page.next;
    settle();
  }

  /** Rows that are there already are not moved, so that they keep the focus. */
  async function takeNews() {
    if (!hasNews || next === undefined) return;
    hasNews = false;
    const page = await read().catch((error) => {
      hasNews = true;
      throw error;
    });
    if (!page.items.some((item) => drawn.has(key(item)))) {
      drawn.clear();
      show(rows);
      next = page.next;
    }
    let previous = null;
    for (const one of page.items.map(draw)) {
      if (one.parentNode !== rows) rows.insertBefore(one, previous ? previous.nextSibling : rows.firstChild);
      previous = one;
    }
    settle();
  }

  load().catch((error) => show(element, h("p.problem", { role: "alert" }, error.message)));
  repeat(takeNews, NEWS_EVERY_MS, signal);
  return { element, refresh: () => (hasNews = true), redraw: (item) => drawn.has(key(item)) && draw(item) };
}
