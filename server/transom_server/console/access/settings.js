// One door's settings.

import { call, get } from "../api.js";
import { h } from "../dom.js";
import { choice, field, settingsForm, tick } from "../parts/controls.js";
import { command, notify } from "../parts/display.js";
import { card } from "../parts/lists.js";
import { MODES } from "../words.js";

const TIMED = Object.keys(MODES).filter((mode) => mode !== "report_only");
const FALLBACKS = [["", "Stay shut"], ...["badge_alone", "badge_and_pin"].map((mode) => [mode, MODES[mode]])];
const REMOVABLE = ["unlock_hours", "offline_mode"];

/** By the name of each mode's field. */
const hoursByMode = ({ timed_modes }) =>
  Object.fromEntries(
    TIMED.map((mode) => [mode, timed_modes.flatMap((one) => (one.mode === mode ? one.hours : [])).join(", ")]),
  );

export function settingsCard({ id, settings, topic }, admin, reload) {
  const hours = (name, value) => h("input", { name, value, autocomplete: "off", maxlength: 1000 });
  const number = (name, max) =>
    h("input", { name, value: settings[name], type: "number", min: 0, max, step: "any", required: true });
  const flag = (name, label) => tick(label, { name, checked: settings[name] });
  const timed = hoursByMode(settings);
  const fields = [
    field(
      "What opens the lock",
      choice("mode", Object.entries(MODES), settings.mode),
      "At a door that only reports, no one is allowed.",
    ),
    h(
      "details",
      { open: settings.timed_modes.length > 0 },
      h("summary", {}, "Something else at given hours"),
      h("small.muted", {}, "Such as “mon-fri 08:00-18:00”. Where hours overlap, the door asks for both."),
      TIMED.map((mode) => field(MODES[mode], hours(mode, timed[mode]))),
    ),
    flag("takes_passes", "A badge-only pass stands for a face here"),
    h("small.muted", {}, "Whoever has such a badge then gets in unchecked, within its holder's rules."),
    field("Unlock hours", hours("unlock_hours", settings.unlock_hours), "It stays unlocked then, but not on closed days."),
    flag("first_person_in", "Only once someone has been let in during them"),
    h(
      "div.fields",
      {},
      field("With the server away", choice("offline_mode", FALLBACKS, settings.offline_mode ?? ""), "Where it would ask for a face."),
      field("For how many hours", number("offline_hours", 720), "It does not hear of revocations meanwhile."),
    ),
    h(
      "div.fields",
      {},
      field("Held open after seconds", number("held_open_s", 86_400), "Standing open for longer is an alert. 0 for never."),
      field("Cooldown in seconds", number("cooldown_s", 3600), "Between two grants to one person."),
    ),
    flag("alert_picture", "Send a picture with each alert. Transom never stores it."),
    flag("mqtt_commands", "Whoever can publish to the MQTT broker may unlock it, and lock it down"),
  ];

  async function save(edited) {
    const changes = {};
    for (const [name, value] of Object.entries(edited))
      if (!TIMED.includes(name)) changes[name] = REMOVABLE.includes(name) ? value.trim() || null : value;
    if (TIMED.some((mode) => mode in edited)) {
      const all = { ...hoursByMode((await get(`doors/${id}`)).settings), ...edited };
      changes.timed_modes = TIMED.filter((mode) => all[mode].trim()).map((mode) => ({ mode, hours: all[mode] }));
    }
    await call("PATCH", `doors/${id}/settings`, changes);
    await reload();
    notify("The door's settings are saved.");
  }
  return card(
    "Settings",
    null,
    settingsForm(fields, admin, save),
    h("div", {}, h("small.muted", {}, "MQTT topic of this door's visits"), command(topic)),
  );
}
