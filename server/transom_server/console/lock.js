// What opens a door's lock, and presenting a badge there from afar.

import { call } from "./api.js";
import { h, named, say } from "./dom.js";
import { button, field } from "./parts/controls.js";
import { ask } from "./parts/dialogs.js";
import { notify } from "./parts/display.js";
import { MODES, whyAllowed } from "./words.js";

/** Hidden unless the camera's agent is connected and has a relay or a panel. */
export function lockRow(door, operator) {
  const mode = h("strong");
  const element = h(
    "div.lock",
    {},
    h("p", {}, h("small.muted", {}, "What opens the lock"), mode),
    operator && button("Present a badge", () => presentBadge(door)),
  );
  function update(camera) {
    element.hidden = !(camera?.connected && camera.health?.has_lock);
    say(mode, MODES[camera?.settings.mode] ?? "");
  }
  return { element, update };
}

function presentBadge({ id, name }) {
  const number = field(
    "Badge number",
    h("input", { name: "badge", required: true, autocomplete: "off" }),
    "As if it were held to the reader: the door opens only if the face in view is its holder's.",
  );
  ask(["Present a badge at ", named(name)], number, "Present", async (values) => {
    const visit = await call("POST", `cameras/${id}/attempts`, values);
    notify(visit.granted ? "Granted. " : "Refused. ", whyAllowed(visit));
  });
}
