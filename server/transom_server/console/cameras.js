// The paired cameras, and the dialogs that pair one, rename it, keep its list of who is allowed, and revoke it.

import { link } from "./address.js";
import { call, get } from "./api.js";
import { h, named } from "./dom.js";
import { button, field, nameInput, tick } from "./parts/controls.js";
import { ask, askToConfirm, askToRename, dialog, tell } from "./parts/dialogs.js";
import { command, empty, notify } from "./parts/display.js";
import { matching, searchBox } from "./search.js";

export const pairedCameras = async (signal) =>
  (await get("cameras", signal)).filter((camera) => !camera.revoked_at);

export const pairFirst = (reason) =>
  empty("doors", "Pair a camera first", reason, h("a.button.primary", { href: "#/doors" }, "Go to Doors"));

export const startingAdvice = () => [
  h("p", {}, "Start it on the computer that it is plugged into:"),
  command("transom agent orbbec"),
  h("small.muted", {}, "For another camera, put realsense or kinect in place of orbbec."),
];

const FEW = 8;
const INHERITANCE = "that door's rules, settings and visits";

export async function pairCamera(server, onPaired) {
  const revoked = (await get("cameras")).filter((camera) => camera.revoked_at);
  const caution = h(
    "p.caution",
    { role: "status", hidden: true },
    `A revoked camera has this name, so this one takes over ${INHERITANCE}.`,
  );
  const name = Object.assign(nameInput("name"), { placeholder: "Front door" });
  const plain = (text) => text.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ");
  name.oninput = () => (caution.hidden = !revoked.some((camera) => plain(camera.name) === plain(name.value)));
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
    ),
  );
  ask("Pair a camera", [steps, caution], "Pair", async ({ printed, name }) => {
    const [key] = printed.match(/\b[0-9a-f]{64}\b/i) ?? [printed];
    const camera = await call("POST", "cameras", { name, public_key: key });
    await onPaired();
    const inherited = camera.inherited && h("p.caution", {}, `It has taken over ${INHERITANCE}.`);
    tell([named(camera.name), " is paired"], inherited, startingAdvice());
  });
}

/** A checkbox that puts a person on a camera's list, and springs back if that fails. */
export function allowing(label, camera, person, checked) {
  let turn = Promise.resolve(); // Two quick clicks must reach the server in their order.
  function onchange({ target }) {
    const wanted = target.checked;
    const change = () => call(wanted ? "PUT" : "DELETE", `cameras/${camera.id}/allowed/${person.id}`);
    turn = turn.then(change).catch((error) => {
      target.checked = !wanted;
      notify(error.message);
    });
  }
  return tick(label, { checked, onchange });
}

export async function manageCamera({ id }, onChanged) {
  const [camera, people] = await Promise.all([get(`cameras/${id}`), get("people")]);
  const listed = new Set(camera.allowed);
  const ticks = people.map((person) => allowing(named(person.name), camera, person, listed.has(person.id)));
  function search(typed) {
    const matches = matching(typed);
    people.forEach((person, at) => (ticks[at].hidden = !matches(person.name)));
  }
  const moreRules = h("a", { href: link("access", { door: id }) }, "Groups and hours");
  const element = dialog(
    named(camera.name),
    h(
      "fieldset",
      {},
      h("legend", {}, "Who is allowed here"),
      h("p.muted", {}, "These people may pass at any time. Changes apply at once. ", moreRules),
      people.length > FEW && searchBox("", search),
      h("div.ticks", {}, people.length ? ticks : "No one is enrolled yet."),
    ),
    h(
      "div.actions",
      {},
      button("Revoke", () => revoke(camera, onChanged), ".cautious"),
      button("Rename", () => rename(camera, onChanged)),
      button("Done", () => element.close(), ".primary"),
    ),
  );
}

function rename({ id, name }, onRenamed) {
  const hint = "Its visits, its rules, its MQTT topics and its entities in Home Assistant stay with it.";
  askToRename(name, (values) => call("PUT", `cameras/${id}/name`, values).then(onRenamed), hint);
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
