// Dialogs, one at a time.

import { get } from "../api.js";
import { h, show } from "../dom.js";
import { icon } from "../icons.js";
import { button, field, form, nameInput } from "./controls.js";

export function closeDialogs() {
  for (const open of document.querySelectorAll("dialog")) open.close();
}

/** Someone who was erased leaves the choices of the open dialog. If it is about them, it closes. */
export async function dropErased() {
  if (!document.querySelector("dialog")) return;
  const known = new Set((await get("roster/people")).map(({ id }) => id));
  for (const picker of document.querySelectorAll("dialog .offers")) picker.keepOnly(known);
  for (const name of document.querySelectorAll("dialog [data-person]")) {
    if (known.has(name.dataset.person)) continue;
    if (name.closest("label")) name.closest("label").remove();
    else name.closest("dialog")?.close();
  }
}

/** Takes the place of any other. */
export function dialog(title, ...content) {
  function onclose() {
    element.remove();
    if (document.activeElement === document.body)
      document.querySelector("h1")?.focus({ preventScroll: true });
  }
  const element = h("dialog", { "aria-labelledby": "dialog-title", onclose });
  const close = h(
    "button.button.quiet",
    { "aria-label": "Close", onclick: () => element.close() },
    icon("close"),
  );
  closeDialogs();
  document.body.append(show(element, h("h2", { id: "dialog-title" }, title), content, close));
  element.showModal();
  return element;
}

/** A dialog with a form. What has been sent cannot be called back, so it stays until the answer is in. */
export function ask(title, fields, label, submit, kind = ".primary") {
  const cancel = button("Cancel", () => element.close());
  const element = dialog(title, form(fields, [cancel, h(`button.button${kind}`, {}, label)], send));
  const holdEscape = (event) => event.key === "Escape" && event.preventDefault();
  async function send(values) {
    const ways = [cancel, element.lastChild];
    for (const way of ways) way.disabled = true;
    addEventListener("keydown", holdEscape);
    try {
      await submit(values);
      element.close();
    } finally {
      for (const way of ways) way.disabled = false;
      removeEventListener("keydown", holdEscape);
    }
  }
}

/** Asks before something that cannot be undone. */
export const askToConfirm = (title, content, label, act) => ask(title, content, label, act, ".danger");

/** `shown` is the name, as `named` gives it. `submit` gets `{ name }`. */
export const askToRename = (shown, submit, hint) =>
  ask(["Rename ", shown], field("Name", nameInput("name", shown.textContent), hint), "Rename", submit);

/** A dialog that stays until it has been read. */
export function tell(title, ...content) {
  const done = button("Done", () => element.close(), ".primary");
  const element = dialog(title, h("div.told", {}, content), h("div.actions", {}, done));
}
