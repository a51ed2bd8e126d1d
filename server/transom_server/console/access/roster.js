// Everyone's id, groups and badges, who still needs enrolling, and importing a sheet.

import { link, remember } from "../address.js";
import { call, get } from "../api.js";
import { h, named } from "../dom.js";
import { icon } from "../icons.js";
import { button, field, nameInput, tick } from "../parts/controls.js";
import { ask } from "../parts/dialogs.js";
import { badge } from "../parts/display.js";
import { card, row, rows } from "../parts/lists.js";
import { isShutOut } from "../people/suspension.js";
import { withDays } from "./days.js";
import { importSheet } from "./importing.js";
import { onePerson, personFields } from "./person.js";

const place = (options) => link("access", { tab: "roster", ...options });
const needsEnrolling = (person) => person.has_no_face && !person.badge_only;

export async function rosterTab({ admin, enrols, options, reload }) {
  if (options.has("person")) return onePerson(options.get("person"), { admin, enrols }, reload);
  const [everyone, badges] = await Promise.all([get("roster/people"), enrols ? get("badges") : []]);
  const held = Map.groupBy(badges, (each) => each.person_id);
  const waiting = everyone.filter(needsEnrolling);
  const onlyWaiting = options.has("waiting");
  const details = ({ id, external_id, groups = [] }) =>
    [external_id, ...groups, ...(held.get(id) ?? []).map(({ number }) => number)].filter(Boolean);
  const draw = (person) =>
    row(
      [
        h("a", { href: place({ person: person.id }) }, named(person.name)),
        " ",
        isShutOut(person) && badge(person.suspended ? "Suspended" : "Past their last day", "bad"),
        needsEnrolling(person) && badge("Needs enrolling", "warn"),
        person.badge_only && badge("Badge only"),
      ],
      details(person).map((detail, at) => [at > 0 && " · ", named(detail)]),
      enrols &&
        needsEnrolling(person) &&
        h("a.button", { href: link("enrol", { person: person.id }) }, "Enrol"),
    );
  const add = () =>
    ask(
      "Add someone with no face",
      [field("Name", nameInput("name")), personFields({}, admin)],
      "Add",
      async (values) => {
        const person = await call("POST", "roster/people", {
          ...withDays(values),
          badge_only: !!values.badge_only,
        });
        location.hash = place({ person: person.id });
      },
    );
  return card(
    "Roster",
    enrols && [
      button("Add someone", add),
      admin && button([icon("plus"), "Import a sheet"], () => importSheet(reload), ".primary"),
    ],
    tick(`Only who still needs enrolling (${waiting.length} of ${everyone.length})`, {
      checked: onlyWaiting,
      onchange: () => (location.hash = place({ waiting: !onlyWaiting })),
    }),
    rows(onlyWaiting ? waiting : everyone, draw, "No one.", {
      textOf: (person) => [person.name, ...details(person)].join(" "),
      typed: options.get("search") ?? "",
      onSearch: (search) => remember({ search }),
    }),
  );
}
