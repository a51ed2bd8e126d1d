// The dialogs that pair a camera, keep its list of who is allowed, and revoke it.

import { call, get } from "./api.js";
import { h, named } from "./dom.js";
import { ask, button, command, dialog, field, notify, tick } from "./parts.js";

export const startingAdvice = () => [
  h("p", {}, "Start it on the computer that it is plugged into:"),
  command("transom agent kinect"),
  h("small.muted", {}, "For another camera, put realsense or orbbec in place of kinect."),
];

export function pairCamera(server, onPaired) {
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
      field(
        "Name the camera",
        h("input", { name: "name", required: true, maxlength: 200, placeholder: "Front door" }),
      ),
    ),
  );
  ask("Pair a camera", steps, "Pair", async ({ printed, name }) => {
    const [key] = printed.match(/\b[0-9a-f]{64}\b/i) ?? [printed];
    const camera = await call("POST", "cameras", { name, public_key: key });
    await onPaired();
    const done = button("Done", () => last.close(), ".primary");
    const last = dialog(
      [named(camera.name), " is paired"],
      h("div", {}, startingAdvice()),
      h("div.actions", {}, done),
    );
  });
}

/** A checkbox that puts a person on a camera's list, and springs back if that fails. */
export function allowing(label, camera, person) {
  const onchange = ({ target }) =>
    call(target.checked ? "PUT" : "DELETE", `cameras/${camera.id}/allowed/${person.id}`).catch((error) => {
      target.checked = !target.checked;
      notify(error.message);
    });
  return tick(label, { checked: camera.allowed.includes(person.id), onchange });
}

export async function manageCamera({ id }, onRevoked) {
  const [camera, people] = await Promise.all([get(`cameras/${id}`), get("people")]);
  const revoke = () => {
    element.close();
    const warning = h("p", {}, "It is cut off at once. To use it again, pair it again.");
    ask(
      ["Revoke ", named(camera.name), "?"],
      warning,
      "Revoke",
      () => call("DELETE", `cameras/${id}`).then(onRevoked),
      ".danger",
    );
  };
  const element = dialog(
    named(camera.name),
    h(
      "fieldset",
      {},
      h("legend", {}, "Who is allowed here"),
      h(
        "p.muted",
        {},
        "Everyone enrolled is recognised, but only these people's events say “allowed”. Changes apply at once.",
      ),
      h(
        "div.ticks",
        {},
        people.length
          ? people.map((person) => allowing(named(person.name), camera, person))
          : "No one is enrolled yet.",
      ),
    ),
    h(
      "div.actions",
      {},
      button("Revoke camera", revoke, ".cautious"),
      button("Done", () => element.close(), ".primary"),
    ),
  );
}
