// The paired cameras, and the dialogs that pair, move, rename and revoke one, and keep its door's list.

import { link } from "./address.js";
import { call, get } from "./api.js";
import { h, named, namedPerson } from "./dom.js";
import { button, choice, field, nameInput, tick } from "./parts/controls.js";
import { ask, askToConfirm, askToRename, dialog, tell } from "./parts/dialogs.js";
import { command, empty, notify } from "./parts/display.js";
import { firstFound } from "./parts/lists.js";
import { whenOf } from "./words.js";

export const pairedCameras = async (signal) =>
  (await get("cameras", signal)).filter((camera) => !camera.revoked_at);

export const pairFirst = (reason) =>
  empty("doors", "Pair a camera first", reason, h("a.button.primary", { href: "#/doors" }, "Go to Doors"));

export const startingAdvice = () => [
  h("p", {}, "Start it on the computer that it is plugged into:"),
  command("transom agent orbbec"),
  h("small.muted", {}, "For another camera, put realsense or kinect in place of orbbec."),
];

export const offered = (doors) => doors.map(({ id, name }) => [id, name]);

const MOST_TICKS = 50;
const INHERITANCE = "that door's rules, settings and visits";

export async function pairCamera(server, onPaired) {
  const [cameras, doors] = await Promise.all([get("cameras"), get("doors")]);
  const known = [...cameras.filter((camera) => camera.revoked_at), ...doors];
  const caution = h(
    "p.caution",
    { role: "status", hidden: true },
    `Its door is there already, so this camera takes over ${INHERITANCE}.`,
  );
  const name = Object.assign(nameInput("name"), { placeholder: "Front door" });
  const plain = (text) => text.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ");
  const door = choice("door_id", [["", "The door of this name"], ...offered(doors)]);
  name.oninput = door.onchange = () =>
    (caution.hidden = !door.value && !known.some((one) => plain(one.name) === plain(name.value)));
  const steps = h(
    "ol.steps",
    {},
    h(
      "li",
      {},
      "On the computer that the camera is plugged into, run:",
      command(`transom pair ${server.contact}`),
    ),
    h(
      "li",
      {},
      field(
        "Paste what it prints",
        h("input", { name: "printed", required: true, autocomplete: "off", spellcheck: "false" }),
      ),
      field("Name the camera", name),
      doors.length > 0 && field("Its door", door, "A new name makes a new door."),
    ),
  );
  ask("Pair a camera", [steps, caution], "Pair", async ({ printed, name, door_id }) => {
    const [key] = printed.match(/\b[0-9a-f]{64}\b/i) ?? [printed];
    const camera = await call("POST", "cameras", { name, public_key: key, door_id: door_id || null });
    await onPaired();
    const inherited = camera.inherited && h("p.caution", {}, `It has taken over ${INHERITANCE}.`);
    tell([named(camera.name), " is paired"], inherited, startingAdvice());
  });
}

/** A checkbox for a door's list, which springs back if that fails. It never replaces a `rule` with terms. */
export function allowing(label, doorId, person, rule) {
  if (rule && whenOf(rule) !== whenOf({}))
    return tick([label, " ", h("small.muted", {}, whenOf(rule))], { checked: true, disabled: true });
  let turn = Promise.resolve(); // Two quick clicks must reach the server in their order.
  function onchange({ target }) {
    const wanted = target.checked;
    const path = `doors/${doorId}/rules/person/${person.id}`;
    const change = () => (wanted ? call("PUT", path, { hours: null }) : call("DELETE", path));
    turn = turn.then(change).catch((error) => {
      target.checked = !wanted;
      notify(error.message);
    });
  }
  return tick(label, { checked: Boolean(rule), onchange });
}

export async function manageCamera({ id }, onChanged) {
  const [camera, people] = await Promise.all([get(`cameras/${id}`), get("roster/people")]);
  const rules = await get(`doors/${camera.door_id}/rules`);
  const ruleOf = new Map(rules.map((rule) => [rule.id, rule]));
  const ordered = people.toSorted((one, other) => ruleOf.has(other.id) - ruleOf.has(one.id));
  const ticks = {}; // Each keeps its state through a search.
  const draw = (one) => (ticks[one.id] ??= allowing(namedPerson(one), camera.door_id, one, ruleOf.get(one.id)));
  const moreRules = h("a", { href: link("access", { door: camera.door_id }) }, "Groups and hours");
  const element = dialog(
    named(camera.name),
    h(
      "fieldset",
      {},
      h("legend", {}, "Who is allowed here"),
      h(
        "p.muted",
        {},
        "A tick lets someone pass at any time, unless hours are shown. Changes apply at once. ",
        moreRules,
      ),
      firstFound(ordered, draw, MOST_TICKS, ".ticks"),
    ),
    h(
      "div.actions",
      {},
      button("Revoke", () => revoke(camera, onChanged), ".cautious"),
      button("Move", () => move(camera, onChanged)),
      button("Rename", () => rename(camera, onChanged)),
      button("Done", () => element.close(), ".primary"),
    ),
  );
}

async function move({ id, name, door_id }, onMoved) {
  const hint = "It goes by that door's rules from now on. Each door keeps its rules and its visits.";
  const door = field("Door", choice("door_id", offered(await get("doors")), door_id), hint);
  ask(["Move ", named(name)], door, "Move", (values) =>
    call("PUT", `cameras/${id}/door`, values).then(onMoved),
  );
}

function rename({ id, name }, onRenamed) {
  const hint = "A door that has its name is renamed too. Rules, visits and MQTT topics stay as they are.";
  askToRename(named(name), (values) => call("PUT", `cameras/${id}/name`, values).then(onRenamed), hint);
}

function revoke({ id, name }, onRevoked) {
  const warning = h(
    "p",
    {},
    `It is cut off at once. A camera that is later paired under its name takes over ${INHERITANCE}.`,
  );
  askToConfirm(["Revoke ", named(name), "?"], warning, "Revoke", () =>
    call("DELETE", `cameras/${id}`).then(onRevoked),
  );
}
