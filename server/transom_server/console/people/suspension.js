// Shutting someone out of every door, and saying why they are.

import { call } from "../api.js";
import { h, named, namedPerson } from "../dom.js";
import { button, field } from "../parts/controls.js";
import { ask, askToConfirm } from "../parts/dialogs.js";
import { day, spelt, today } from "../times.js";

/** Of a whole record or a summary. */
const hasLeft = ({ days, last_day = days?.last }) => Boolean(last_day) && last_day < today();

export const isShutOut = (person) => person.suspended || hasLeft(person);

export function whyShutOut(person) {
  const reasons = [
    person.suspension && ["Suspended: ", named(person.suspension), ". "],
    person.has_expired && `Suspended: their consent ended on ${day(person.consent.expires_at)}. `,
    hasLeft(person) && `Their last day was ${spelt(person.days.last)}.`,
  ];
  return isShutOut(person) && h("p.problem", {}, reasons.filter(Boolean));
}

export function suspensionButton(person, reload) {
  const path = `people/${person.id}/suspension`;
  const reason = () =>
    field(
      "Reason",
      h("input", { name: "reason", required: true, maxlength: 500, autocomplete: "off", dir: "auto" }),
      "No door opens for them. They keep their rules and badges, and are still named in the log.",
    );
  const suspend = () =>
    ask(["Suspend ", namedPerson(person)], reason(), "Suspend", (values) =>
      call("PUT", path, values).then(reload),
    );
  const resume = () =>
    ask(["Let ", namedPerson(person), " in again?"], whyShutOut(person), "Resume", () =>
      call("DELETE", path).then(reload),
    );
  return person.suspension ? button("Resume", resume) : button("Suspend", suspend, ".cautious");
}

export function removeAllAccess(person, reload) {
  const warning =
    "They lose their rules, groups, badges, PIN and pass, and are suspended. Their face and visits stay.";
  askToConfirm(
    ["Remove all access of ", namedPerson(person), "?"],
    h("p", {}, warning),
    "Remove all access",
    () => call("DELETE", `people/${person.id}/access`).then(reload),
  );
}
