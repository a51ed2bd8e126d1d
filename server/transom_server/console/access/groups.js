// The groups, and one group's members.

import { link } from "../address.js";
import { call, get } from "../api.js";
import { h, named, namedPerson } from "../dom.js";
import { icon } from "../icons.js";
import { button, field, nameInput } from "../parts/controls.js";
import { ask, askToConfirm, askToRename } from "../parts/dialogs.js";
import { card, chosenFrom, picker, row, rows } from "../parts/lists.js";
import { counted, whenOf } from "../words.js";

const byName = { textOf: ({ name }) => name };
const place = (group) => link("access", { tab: "groups", group: group?.id });

export async function groupsTab({ admin, options, reload }) {
  const groups = await get("groups");
  const open = groups.find(({ id }) => id === options.get("group"));
  if (open) return oneGroup(await get(`groups/${open.id}`), admin, reload);
  const create = () =>
    ask("New group", field("Name", nameInput("name")), "Create", async (values) => {
      location.hash = place(await call("POST", "groups", values));
    });
  const draw = (group) =>
    row(h("a", { href: place(group) }, named(group.name)), counted(group.size, "person", "people"));
  return card(
    "Groups",
    admin && button([icon("plus"), "New group"], create, ".primary"),
    rows(groups, draw, "There is no group yet. One rule for a group serves all of its members.", byName),
  );
}

function oneGroup({ id, name, members, rules }, admin, reload) {
  const path = `groups/${id}`;
  async function add() {
    const inside = new Set(members.map((member) => member.id));
    const others = (await get("roster/people")).filter((person) => !inside.has(person.id));
    ask(["Add to ", named(name)], picker("Who", others), "Add", async (values) =>
      call("PUT", `${path}/members/${chosenFrom(others, values).id}`).then(reload),
    );
  }
  const rename = () => askToRename(named(name), (values) => call("PATCH", path, values).then(reload));
  const warning = h("p", {}, "Its members lose the doors that it gave them. This cannot be undone.");
  const remove = () =>
    askToConfirm(["Delete ", named(name), "?"], warning, "Delete", () => call("DELETE", path).then(reload));
  const leave = (member) =>
    askToConfirm(
      ["Take ", namedPerson(member), " out of ", named(name), "?"],
      h("p", {}, "They lose the doors that it gives them."),
      "Remove",
      () => call("DELETE", `${path}/members/${member.id}`).then(reload),
    );
  const drawMember = (member) =>
    row(named(member.name), null, admin && button("Remove", () => leave(member), ".cautious"));
  return [
    card(
      name,
      admin && [button("Rename", rename), button("Delete", remove, ".cautious")],
      rows(rules, (rule) => row(named(rule.door), whenOf(rule)), "It has no door yet: add one under Rules."),
    ),
    card(
      "Members",
      admin && button([icon("plus"), "Add someone"], add, ".primary"),
      rows(members, drawMember, "No one yet.", byName),
    ),
  ];
}
