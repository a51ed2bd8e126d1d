// Whether someone's looks keep up with their face.

import { call } from "../api.js";
import { h, namedPerson } from "../dom.js";
import { button, field } from "../parts/controls.js";
import { ask, askToConfirm } from "../parts/dialogs.js";

export function learningButton(person, reload) {
  const path = `people/${person.id}/learning`;
  const consent = () =>
    field(
      "Consent",
      h("input", { name: "consent", required: true, maxlength: 2000, autocomplete: "off" }),
      "How they agreed that visits with their badge may refresh a look.",
    );
  const allow = () =>
    ask(["Let the looks of ", namedPerson(person), " keep up"], consent(), "Allow", (values) =>
      call("PUT", path, values).then(reload),
    );
  const end = () =>
    askToConfirm(
      ["Stop learning the face of ", namedPerson(person), "?"],
      h("p", {}, "What was learned is deleted. The looks that they enrolled stay."),
      "Stop and delete",
      () => call("DELETE", path).then(reload),
    );
  return person.learning ? button("Stop learning", end) : button("Allow learning", allow);
}
