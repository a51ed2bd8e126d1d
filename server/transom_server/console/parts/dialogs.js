// Dialogs, one at a time.

import { h, named, show } from "../dom.js";
import { icon } from "../icons.js";
import { button, field, form, nameInput } from "./controls.js";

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

/** Asks before something that cannot be undone. */
export const askToConfirm = (title, content, label, act) => ask(title, content, label, act, ".danger");

/** `submit` gets `{ name }`. */
export const askToRename = (name, submit, hint) =>
  ask(["Rename ", named(name)], field("Name", nameInput("name", name), hint), "Rename", submit);

/** A dialog that stays until it has been read. */
export function tell(title, ...content) {
  const done = button("Done", () => element.close(), ".primary");
  const element = dialog(title, h("div.told", {}, content), h("div.actions", {}, done));
}
