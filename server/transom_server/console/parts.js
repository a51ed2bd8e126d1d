// The pieces that several pages are made of.

import { h, named, say, show } from "./dom.js";
import { icon } from "./icons.js";
import { OUTCOMES, when } from "./words.js";

const NOTICE_MS = 6000;

export function notify(...words) {
  const notice = h("p", {}, words);
  document.getElementById("notices").append(notice);
  setTimeout(() => notice.remove(), NOTICE_MS);
}

export const heading = (title, subtitle, ...actions) =>
  h(
    "header.heading",
    {},
    h("div", {}, h("h1", { tabindex: -1 }, title), h("p.muted", {}, subtitle)),
    h("div.actions", {}, actions),
  );

export const empty = (symbol, title, advice, ...actions) =>
  h(
    "div.empty.card",
    {},
    icon(symbol),
    h("h2", {}, title),
    h("p.muted", {}, advice),
    h("div.actions", {}, actions),
  );

export const badge = (label, tone = "plain") => h(`span.badge.${tone}`, {}, label);

/** Green only for someone who may pass. */
export function outcomeBadge(visit) {
  if (visit.allowed) return badge("Allowed", "good");
  if (visit.access === "late") return badge("Late");
  if (visit.outcome === "recognized" || visit.badge) return badge("Refused", "bad");
  return badge(OUTCOMES[visit.outcome].label, OUTCOMES[visit.outcome].tone);
}

export const time = (moment) => h("time", { datetime: moment }, when(moment));

let drawnOn = new Date().toDateString();

/** After midnight, the times that stood alone need their date. */
export function redrawTimes() {
  if (drawnOn === (drawnOn = new Date().toDateString())) return;
  for (const element of document.querySelectorAll("time")) say(element, when(element.dateTime));
}

export const facts = (pairs) =>
  h(
    "dl.facts",
    {},
    Object.entries(pairs).map(([term, value]) => h("div", {}, h("dt", {}, term), h("dd", {}, value))),
  );

export const field = (label, input, hint) =>
  h("div.field", {}, h("label", {}, h("span", {}, label), input), hint && h("small.muted", {}, hint));

export const tick = (label, attributes) =>
  h("label.tick", {}, h("input", { type: "checkbox", ...attributes }), h("span", {}, label));

export const nameInput = (name, value) =>
  h("input", { name, value, required: true, maxlength: 200, autocomplete: "off", dir: "auto" });

export const choice = (name, options, chosen) =>
  h(
    "select",
    { name },
    options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );

export const command = (text) => h("code.command", { tabindex: 0 }, text);

export function avatar(name) {
  const initials = (name.match(/(?<![\p{L}\p{M}])\p{L}/gu) ?? ["?"]).slice(0, 2).join("");
  return h("span.avatar", { "aria-hidden": "true" }, named(initials.toUpperCase()));
}

/** A button that acts once at a time, and whose failure is shown. `kind` adds classes, such as ".primary". */
export function button(label, act, kind = "") {
  const element = h(`button.button${kind}`, { type: "button", onclick }, label);
  const fail = (error) => error.name === "AbortError" || notify(error.message);
  async function onclick() {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    await Promise.resolve().then(act).catch(fail);
    element.ariaBusy = null;
  }
  return element;
}

/** Say what went wrong, where it can be seen. */
export function complain(problem, error) {
  say(problem, error.message);
  problem.scrollIntoView({ block: "nearest" });
}

/** A form that sends its values once at a time, and keeps them beside the reason if they are refused. */
export function form(fields, buttons, submit) {
  const problem = h("p.problem", { role: "alert" });
  const element = h("form", { onsubmit }, fields, problem, h("div.actions", {}, buttons));
  async function onsubmit(event) {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    say(problem, "");
    await submit(Object.fromEntries(new FormData(element))).catch((error) => complain(problem, error));
    element.ariaBusy = null;
  }
  return element;
}

/** Takes the place of any other. */
export function dialog(title, ...content) {
  const element = h("dialog", { "aria-labelledby": "dialog-title", onclose: () => element.remove() });
  const close = h(
    "button.button.quiet",
    { "aria-label": "Close", onclick: () => element.close() },
    icon("close"),
  );
  for (const open of document.querySelectorAll("dialog")) open.close();
  document.body.append(show(element, h("h2", { id: "dialog-title" }, title), content, close));
  element.showModal();
  return element;
}

/** A dialog with a form, which closes once `submit` has succeeded. */
export function ask(title, fields, label, submit, kind = ".primary") {
  const buttons = [button("Cancel", () => element.close()), h(`button.button${kind}`, {}, label)];
  const element = dialog(
    title,
    form(fields, buttons, (values) => submit(values).then(() => element.close())),
  );
}

/** A dialog that stays until it has been read. */
export function tell(title, ...content) {
  const done = button("Done", () => element.close(), ".primary");
  const element = dialog(title, h("div.told", {}, content), h("div.actions", {}, done));
}
