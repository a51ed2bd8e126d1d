// Who may use the console and the API.

import { call, get } from "../api.js";
import { h, named } from "../dom.js";
import { icon } from "../icons.js";
import { button, choice, field, nameInput, tick } from "../parts/controls.js";
import { ask, askToConfirm, tell } from "../parts/dialogs.js";
import { badge, command, empty, heading } from "../parts/display.js";
import { row, rows } from "../parts/lists.js";
import { ROLES } from "../roles.js";
import { day } from "../times.js";


export async function tokens({ server, admin, signal, reload }) {
  if (!admin)
    return [
      heading("Tokens"),
      empty("tokens", "This needs an admin", "Sign in with an admin token to see the others."),
    ];
  const all = (await get("tokens", signal)).toSorted((one, other) => !other.revoked_at - !one.revoked_at);
  const doors = await get("doors", signal);
  const doorsOf = ({ door_ids }) => doors.filter(({ id }) => door_ids.includes(id));
  const draw = (token) =>
    row(
      h("strong", {}, named(token.name)),
      [
        ROLES[token.role],
        doorsOf(token).map(({ name }, at) => [at ? ", " : " of ", named(name)]),
        ` · made on ${day(token.created_at)}`,
      ],
      token.revoked_at
        ? badge(`Revoked on ${day(token.revoked_at)}`)
        : token.name === server.token
          ? badge("In use here", "good")
          : button("Revoke", () => revoke(token, reload), ".cautious"),
    );
  return [
    heading(
      "Tokens",
      "Give each person and each program its own, so that the audit tells them apart.",
      button([icon("plus"), "Make a token"], () => make(doors, reload), ".primary"),
    ),
    h("section.card", {}, rows(all, draw, "None.", { textOf: ({ name }) => name })),
  ];
}

function make(doors, reload) {
  const role = choice("role", Object.entries(ROLES));
  const ticks = doors.map(({ id, name }) => tick(named(name), { value: id }));
  const theirs = h("fieldset", { hidden: true }, h("legend", {}, "Their doors"), h("div.ticks", {}, ticks));
  role.onchange = () => (theirs.hidden = role.value !== "operator");
  const fields = [
    field("Name", nameInput("name"), "Who or what will use it."),
    field(
      "Role",
      role,
      "An operator watches, unlocks and locks down given doors. An enroller enrols, and issues badges and PINs.",
    ),
    theirs,
  ];
  ask("Make a token", fields, "Make", async (values) => {
    const door_ids = theirs.hidden ? [] : [...theirs.querySelectorAll(":checked")].map(({ value }) => value);
    const { name, secret } = await call("POST", "tokens", { ...values, door_ids });
    await reload();
    tell(
      ["The token of ", named(name)],
      h("p", {}, "Copy it now: it cannot be shown again."),
      command(secret),
    );
  });
}

function revoke(token, reload) {
  const warning = h("p", {}, "Whoever uses it is signed out at once. This cannot be undone.");
  askToConfirm(["Revoke ", named(token.name), "?"], warning, "Revoke", () =>
    call("DELETE", `tokens/${token.id}`).then(reload),
  );
}
