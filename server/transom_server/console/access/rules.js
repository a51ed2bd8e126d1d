// One door's rules.

import { link } from "../address.js";
import { call, get } from "../api.js";
import { offered } from "../cameras.js";
import { h, named, namedPerson } from "../dom.js";
import { icon } from "../icons.js";
import { liftLockdown, lockDown } from "../lock.js";
import { button, choice, field, nameInput, tick } from "../parts/controls.js";
import { ask, askToConfirm, askToRename } from "../parts/dialogs.js";
import { badge, empty } from "../parts/display.js";
import { card, chosenFrom, picker, row, rows } from "../parts/lists.js";
import { whenOf } from "../words.js";
import { dayFields, withDays } from "./days.js";
import { settingsCard } from "./settings.js";
import { showLeftToEnrol, showWhoMayOpen } from "./standing.js";

export async function rulesTab({ admin, operates, options, reload }) {
  const [doors, calendar] = await Promise.all([get("doors"), get("calendar")]);
  const open = ({ id }) => (location.hash = link("access", { door: id }));
  const addDoor =
    admin &&
    button("Add a door", () =>
      ask("Add a door", field("Name", nameInput("name")), "Add", (values) =>
        call("POST", "doors", values).then(open),
      ),
    );
  if (!doors.length) return empty("doors", "No door yet", "Pairing a camera makes one too.", addDoor);
  const door = doors.find(({ id }) => id === options.get("door")) ?? doors[0];
  const rules = await get(`doors/${door.id}/rules`);
  const chooser = choice("door", offered(doors), door.id);
  chooser.onchange = () => open({ id: chooser.value });
  const rename = () =>
    askToRename(
      named(door.name),
      (values) => call("PUT", `doors/${door.id}/name`, values).then(reload),
      "Its cameras, rules, visits and MQTT topics stay with it.",
    );

  const warning = h("p", {}, "Its rules and settings go with it. Its visits stay. This cannot be undone.");
  const deleteDoor = () =>
    askToConfirm(["Delete ", named(door.name), "?"], warning, "Delete", () =>
      call("DELETE", `doors/${door.id}`).then(reload),
    );
  const path = ({ kind, id }) => `doors/${door.id}/rules/${kind}/${id}`;
  const save = (whom, values) =>
    call("PUT", path(whom), {
      hours: values.hours.trim() || null,
      on_closed_days: !!values.on_closed_days,
      days: withDays(values).days,
    }).then(reload);
  const whose = (rule) => (rule.kind === "group" ? named(rule.name) : namedPerson(rule));
  const edit = (rule) =>
    ask(["When ", whose(rule), " may pass"], terms(calendar, rule), "Save", async (values) => {
      const latest = (await get(`doors/${door.id}/rules`)).find(({ id }) => id === rule.id);
      if (JSON.stringify(latest) === JSON.stringify(rule)) return save(rule, values);
      await reload();
      throw new Error("This rule has been changed or removed meanwhile. Cancel, and look again.");
    });
  const remove = (rule) =>
    askToConfirm(
      ["Remove the rule of ", whose(rule), "?"],
      h("p", {}, "It lets them pass ", named(door.name), `: ${whenOf(rule)}.`),
      "Remove",
      () => call("DELETE", path(rule)).then(reload),
    );
  async function add() {
    const [groups, people] = await Promise.all([get("groups"), get("roster/people")]);
    const ruled = new Set(rules.map(({ id }) => id));
    const free = [
      ...groups.map((group) => ({ ...group, kind: "group" })),
      ...people.map((person) => ({ ...person, kind: "person" })),
    ].filter(({ id }) => !ruled.has(id));
    const fields = [picker("Who", free, ({ kind }) => kind === "group" && "Group"), terms(calendar, {})];
    ask(["Allow at ", named(door.name)], fields, "Allow", async (values) =>
      save(chosenFrom(free, values), values),
    );
  }
  const draw = (rule) =>
    row(
      [named(rule.name), " ", rule.kind === "group" && badge("Group")],
      whenOf(rule),
      admin && button("Change", () => edit(rule)),
      admin && button("Remove", () => remove(rule), ".cautious"),
    );
  const [label, change] = door.settings.locked_down ? ["Lift the lockdown", liftLockdown] : ["Lock down", lockDown];
  return [
    h("div.filters", {}, field("Door", chooser)),
    door.settings.locked_down && h("p.problem", {}, "It is locked down, so no rule holds."),
    h(
      "div.actions",
      {},
      button("Who may open it now?", () => showWhoMayOpen(door)),
      admin && button("Who is left to enrol?", () => showLeftToEnrol(door)),
      operates(door.id) && button(label, () => change(named(door.name), `doors/${door.id}/lockdown`, reload)),
      admin && [button("Rename this door", rename), button("Delete this door", deleteDoor, ".cautious"), addDoor],
    ),
    card(
      "Who may pass",
      admin && button([icon("plus"), "Add a rule"], add, ".primary"),
      rows(rules, draw, "No one may pass yet.", { textOf: ({ name }) => name }),
    ),
    settingsCard(door, admin, reload),
  ];
}

function terms({ time_zone }, { hours, on_closed_days, days }) {
  const placeholder = "mon-fri 08:00-18:00, sat 09:00-13:00";
  const zone = time_zone
    ? `They are in ${time_zone} time.`
    : [
        "Hours and days need ",
        h("a", { href: link("access", { tab: "calendar" }) }, "the site's time zone"),
        " first.",
      ];
  return [
    field("Hours", h("input", { name: "hours", value: hours, autocomplete: "off", maxlength: 1000 }), [
      `Such as “${placeholder}”. Leave empty for always, closed days too. `,
      zone,
    ]),
    tick("These hours hold on closed days too", { name: "on_closed_days", checked: on_closed_days }),
    dayFields(days),
  ];
}
