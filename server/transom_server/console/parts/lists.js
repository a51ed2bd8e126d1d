// Cards and lists that stay short however large the site.

import { h, named, namedPerson, show } from "../dom.js";
import { matching, searchBox } from "../search.js";
import { button } from "./controls.js";

const AT_ONCE = 30;
const OFFERED = 6;

export const card = (title, actions, ...content) =>
  h(
    "section.card",
    { "aria-label": title },
    h("header", {}, h("h2.grow", {}, named(title)), h("div.actions", {}, actions)),
    content,
  );

export const row = (title, detail, ...actions) =>
  h(
    "li",
    {},
    h("div.grow", {}, h("div", {}, title), h("small.muted", {}, detail)),
    h("div.actions", {}, actions),
  );

/** The first rows, with a button for more, and a search by `textOf` if there are many. */
export function rows(items, draw, whenEmpty, { textOf, typed = "", onSearch = () => {} } = {}) {
  const list = h("ul.entries");
  const more = button("Show more", () => fill(shown + AT_ONCE), ".repeatable");
  let shown;
  function fill(count) {
    const matches = matching(typed);
    const found = typed ? items.filter((item) => matches(textOf(item))) : items;
    const none = h("li.muted", {}, items.length ? "Nothing matches." : whenEmpty);
    show(list, found.length ? found.slice(0, (shown = count)).map(draw) : none);
    more.hidden = found.length <= count;
  }
  function search(text) {
    onSearch((typed = text));
    fill(AT_ONCE);
  }
  fill(AT_ONCE);
  return [textOf && (typed || items.length > OFFERED) && searchBox(typed, search), list, more];
}

/** The first few of the items whose name has what is typed. */
export function firstFound(items, draw, most, kind = "") {
  const offers = h(`div.offers${kind}`);
  function fill(typed) {
    const matches = matching(typed);
    const found = items.filter((item) => matches(item.name));
    if (typed) found.sort((one, other) => one.name.length - other.name.length); // Or Li is lost among the Lisas.
    show(
      offers,
      found.slice(0, most).map(draw),
      found.length > most && h("small.muted", {}, `${found.length - most} more: type to find them.`),
      !found.length && h("small.muted", {}, "No one to choose."),
    );
  }
  offers.keepOnly = (people) => (items = items.filter(({ id, kind }) => kind === "group" || people.has(id)));
  fill("");
  return [items.length > OFFERED && searchBox("", fill), offers];
}

/** A form's field `chosen`: the id of one of the items, found by name. Typing alone chooses none. */
export function picker(legend, items, noteOf = () => null) {
  const offer = (item) =>
    h(
      "label.tick",
      {},
      h("input", { type: "radio", name: "chosen", value: item.id, required: true }),
      item.kind === "group" ? named(item.name) : namedPerson(item),
      h("small.muted", {}, noteOf(item)),
    );
  return h("fieldset", {}, h("legend", {}, legend), firstFound(items, offer, OFFERED));
}

export function chosenFrom(items, { chosen }) {
  const item = items.find(({ id }) => id === chosen);
  if (!item) throw new Error("Choose someone first.");
  return item;
}
