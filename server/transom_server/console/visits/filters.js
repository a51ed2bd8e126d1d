// The filters of the Visits page. Their values are the address's options.

import { h, show } from "../dom.js";
import { choice, field } from "../parts/controls.js";
import { instant } from "../times.js";
import { OUTCOMES } from "../words.js";

const MISNAMED = "misnamed";
const MANY = 200; // Thousands of options take longer than the rest of the page, so they wait until asked for.

export function filterForm(doors, people, options, onchange) {
  /** A value from an old link stays on offer, or the list would silently be of everyone. */
  function filter(label, name, offered) {
    const chosen = options.get(name) ?? "";
    const all = [["", "All"], ...offered];
    if (!all.some(([value]) => value === chosen)) all.push([chosen, "No longer known"]);
    if (all.length <= MANY) return field(label, choice(name, all, chosen));
    const select = choice(name, all.filter(([value]) => [chosen, ""].includes(value)), chosen);
    select.onpointerdown = select.onfocus = () => {
      if (select.length === all.length) return;
      show(select, all.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));
    };
    return field(label, select);
  }
  const moment = (label, name) => {
    const limits = { min: "1971-01-01T00:00", max: "2199-12-31T23:59" };
    return field(label, h("input", { name, type: "datetime-local", value: options.get(name), ...limits }));
  };
  const byId = (items) => items.map(({ id, name }) => [id, name]);
  const outcomes = Object.entries(OUTCOMES).map(([outcome, { label }]) => [outcome, label]);
  // A time that is half typed counts as none, and so causes no change.
  let wasHalfTyped = false;
  function onfocusout() {
    if (wasHalfTyped !== (wasHalfTyped = isHalfTyped(form))) onchange();
  }
  const form = h(
    "form.filters",
    { onchange, onfocusout, onsubmit: (event) => event.preventDefault(), "aria-label": "Filters" },
    filter("Door", "door_id", byId(doors)),
    filter("Person", "person_id", byId(people)),
    filter("Outcome", "outcome", [...outcomes, [MISNAMED, "Wrongly named"]]),
    filter("Access", "allowed", [
      ["true", "Allowed"],
      ["false", "Refused"],
    ]),
    moment("From", "from"),
    moment("To", "to"),
  );
  return form;
}

const isHalfTyped = (form) => [...form.elements].some((element) => element.validity.badInput);

/** On a phone the form would fill the screen, so it starts folded unless it is in use. */
export function folded(form) {
  const open = matchMedia("(width >= 48rem)").matches || [...new FormData(form).values()].some(Boolean);
  return h("details.folded", { open }, h("summary", {}, "Filters"), form);
}

/** The form's values as the API takes them. Throws if they can match nothing. */
export function apiFilter(form) {
  const { from, to, outcome, ...rest } = Object.fromEntries(new FormData(form));
  if (isHalfTyped(form)) throw new Error("Give both a day and a time.");
  if (form.querySelector(":out-of-range")) throw new Error("Give a year from 1971 to 2199.");
  if (from && to && from >= to) throw new Error("“To” must be later than “From”.");
  const [since, until] = [from, to].map((local) => local && instant(local));
  return { ...rest, since, until, ...(outcome === MISNAMED ? { misnamed: true } : { outcome }) };
}
