// One person's doors, days, id, pass, badges and groups.

import { call, get } from "../api.js";
import { h, named } from "../dom.js";
import { button, field, settingsForm, tick } from "../parts/controls.js";
import { notify } from "../parts/display.js";
import { card, row, rows } from "../parts/lists.js";
import { removeAllAccess, suspensionButton, whyShutOut } from "../people/suspension.js";
import { whenOf } from "../words.js";
import { badgesCard, pinCard } from "./badges.js";
import { dayFields, withDays } from "./days.js";
import { standingBadge } from "./standing.js";

export const personFields = ({ external_id, days, badge_only, pass_days }, offersPass = true) => [
  field(
    "External id",
    h("input", { name: "external_id", value: external_id, maxlength: 200, autocomplete: "off" }),
    "Theirs in another system, such as HR's.",
  ),
  dayFields(days),
  h(
    "div.pass",
    { hidden: !offersPass },
    tick("Badge-only pass: their badge is enough, at doors that take passes", { name: "badge_only", checked: badge_only }),
    dayFields(pass_days, "pass_days", " of the pass"),
  ),
];

export async function onePerson(id, { admin, enrols }, reload) {
  const path = `people/${encodeURIComponent(id)}`;
  const paths = [path, `${path}/rules`, `${path}/access`, "groups"];
  const [person, rules, doors, groups] = await Promise.all(paths.map((one) => get(one)));
  const fields = [
    personFields(person),
    tick("They want a sensor of their own in Home Assistant", {
      name: "home_assistant",
      checked: person.home_assistant,
    }),
  ];
  async function save(edited) {
    await call("PATCH", path, withDays(edited, await get(path)));
    await reload();
    notify("Saved.");
  }
  const membership = (group) =>
    tick(named(group.name), {
      checked: person.groups.includes(group.name),
      disabled: !admin,
      onchange: ({ target }) =>
        call(target.checked ? "PUT" : "DELETE", `groups/${group.id}/members/${person.id}`)
          .catch((error) => notify(error.message))
          .then(reload),
    });
  const terms = (rule) =>
    h("div", {}, whenOf(rule), rule.kind === "group" && [", through ", named(rule.name)]);
  const drawDoor = (one) =>
    row(
      named(one.door),
      rules.filter(({ door_id }) => door_id === one.door_id).map(terms),
      standingBadge(one),
    );
  return [
    card(
      person.name,
      admin && [
        suspensionButton(person, reload),
        button("Remove all access", () => removeAllAccess(person, reload), ".cautious"),
      ],
      whyShutOut(person),
      settingsForm(fields, admin, save),
    ),
    card("Doors", null, rows(doors, drawDoor, "No rule lets them pass anywhere.")),
    enrols && [await badgesCard(person, reload), pinCard(person, reload)],
    groups.length > 0 && card("Groups", null, h("div.ticks", {}, groups.map(membership))),
  ];
}
