// One person's badges, with those that were revoked, and their PIN.

import { call, get } from "../api.js";
import { offered } from "../cameras.js";
import { h, namedPerson, say } from "../dom.js";
import { icon } from "../icons.js";
import { button, choice, complain, field, tick } from "../parts/controls.js";
import { ask, askToConfirm } from "../parts/dialogs.js";
import { badge } from "../parts/display.js";
import { card, row, rows } from "../parts/lists.js";
import { day } from "../times.js";
import { daysOf } from "../words.js";
import { dayFields, withDays } from "./days.js";

const READING_MS = 35_000; // The server waits 30 s for a card.

export async function badgesCard(person, reload) {
  const theirs = (revoked) => get(`badges?person_id=${person.id}&revoked=${revoked}`);
  const badges = (await Promise.all([false, true].map(theirs))).flat();
  const changeDays = ({ id, number, days }) =>
    ask(`The days of ${number}`, dayFields(days), "Save", (values) =>
      call("PATCH", `badges/${id}`, withDays(values)).then(reload),
    );
  const revoke = ({ id, number }) =>
    askToConfirm(`Revoke ${number}?`, h("p", {}, "It stops working at once."), "Revoke", () =>
      call("DELETE", `badges/${id}`).then(reload),
    );
  const draw = (one) =>
    row(
      one.number,
      [`Issued ${day(one.issued_at)}`, daysOf(one.days)].filter(Boolean).join(", valid "),
      one.revoked_at
        ? badge(`Revoked on ${day(one.revoked_at)}`)
        : [button("Days", () => changeDays(one)), button("Revoke", () => revoke(one), ".cautious")],
    );
  const add = button([icon("plus"), "Issue a badge"], () => issue(person, reload));
  return card("Badges", add, rows(badges, draw, "None."));
}

async function issue(person, reload) {
  const locked = (await get("cameras")).filter(
    (one) => !one.revoked_at && one.connected && one.health?.has_lock,
  );
  const number = h("input", { name: "number", required: true, autocomplete: "off" });
  const fields = [
    field("Number", number, "Facility and card, as in 12:34567, or one number."),
    locked.length > 0 &&
      reading(
        locked.map(({ door_id, door }) => ({ id: door_id, name: door })),
        number,
      ),
    dayFields(),
    tick("It is only ever presented through the API, so any text will do", { name: "api_only" }),
  ];
  ask(["A badge for ", namedPerson(person)], fields, "Issue", (values) =>
    call("POST", "badges", { ...withDays(values), api_only: !!values.api_only, person_id: person.id }).then(
      reload,
    ),
  );
}

/** Fills in `number` from a card that is held to the reader at one of the doors. */
function reading(doors, number) {
  const door = choice(null, offered(doors));
  const [status, problem] = [h("small.muted", { role: "status" }), h("p.problem", { role: "alert" })];
  async function read() {
    say(problem, "");
    say(status, "Hold the card to the reader now.");
    try {
      const options = { patienceMs: READING_MS };
      number.value = (await call("POST", "badges/readings", { door_id: door.value }, options)).number;
    } catch (error) {
      if (problem.isConnected) complain(problem, error);
    }
    say(status, "");
  }
  return [field("Or read it at", door), h("div.actions", {}, button("Read a card", read), status), problem];
}

export function pinCard(person, reload) {
  const path = `people/${person.id}/pin`;
  const digits = { type: "password", inputmode: "numeric", pattern: "[0-9]{4,12}", autocomplete: "off", required: true };
  const fields = () => [
    field("New PIN", h("input", { name: "pin", ...digits }), "4 to 12 digits. Let them type it: no one can read it back."),
    field("Once more", h("input", { name: "again", ...digits })),
  ];
  const set = () =>
    ask(["A PIN for ", namedPerson(person)], fields(), "Save", async ({ pin, again }) => {
      if (pin !== again) throw new Error("The two differ.");
      await call("PUT", path, { pin }).then(reload);
    });
  const clear = () =>
    askToConfirm(["Clear the PIN of ", namedPerson(person), "?"], h("p", {}, "It stops working at once."), "Clear", () =>
      call("DELETE", path).then(reload),
    );
  return card(
    "PIN",
    [button(person.has_pin ? "Change the PIN" : "Set a PIN", set), person.has_pin && button("Clear", clear, ".cautious")],
    h("p.muted", {}, person.has_pin ? "They have one." : "None. Only a door that asks for one needs it."),
  );
}
