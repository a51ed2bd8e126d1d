// How a door's lock stands, and the commands to it.

import { query } from "./address.js";
import { call, serverTime } from "./api.js";
import { h, named, say, show } from "./dom.js";
import { button, field } from "./parts/controls.js";
import { ask, askToConfirm } from "./parts/dialogs.js";
import { badge, notify } from "./parts/display.js";
import { clock, instant, wallClock } from "./times.js";
import { DOOR_EVENTS, MODES, whyAllowed } from "./words.js";

const ALARMS = ["forced_open", "held_open", "fire", "tamper"];
const RELEASES = { fire: "by the fire alarm", exit_button: "to leave", hold: "by a hold", schedule: "by its hours" };
const HOUR_MS = 3_600_000;

/** The server refuses it if it is held up on the way, or sent twice. */
const command = (method, path, body) => call(method, `${path}?${query({ sent_at: serverTime() })}`, body);

export const isAlarmed = (state) => ALARMS.some((alarm) => state?.[alarm]);

/** Hidden unless the camera's agent has a relay or a panel, or its door is locked down. */
export function lockPanel(first, operator, onChanged) {
  const [states, mode, path] = [h("div.badges", { role: "status" }), h("small.muted"), `doors/${first.door_id}`];
  const buttons = {
    unlock: button("Unlock", () => command("POST", `${path}/unlock`), ".primary"),
    hold: button("Hold open", () => holdOpen(first, onChanged)),
    endHold: button("End the hold", () => call("DELETE", `${path}/hold`).then(onChanged)),
    present: button("Present a badge", () => presentBadge(first)),
    lockDown: button("Lock down", () => lockDown(named(first.door), `${path}/lockdown`, onChanged), ".cautious"),
    lift: button("Lift the lockdown", () => liftLockdown(named(first.door), `${path}/lockdown`, onChanged)),
  };
  const element = h("div.lock", {}, states, mode, operator && h("div.actions", {}, Object.values(buttons)));
  let shown;

  function update(camera) {
    element.hidden = !(camera?.health?.has_lock || camera?.settings.locked_down);
    if (element.hidden) return;
    const { settings, door_state: state, connected, health } = camera;
    const heldUntil = Date.parse(settings.hold_until) > Date.parse(serverTime()) && settings.hold_until;
    const opens = connected && !settings.locked_down && settings.mode !== "report_only";
    const offered = {
      unlock: opens && !health.has_panel,
      hold: opens && state && !health.has_panel && !heldUntil,
      endHold: heldUntil,
      present: opens,
      lockDown: !settings.locked_down,
      lift: settings.locked_down,
    };
    for (const [name, one] of Object.entries(buttons)) one.hidden = !offered[name];
    const timed = settings.timed_modes.map((one) => `${MODES[one.mode].toLowerCase()} ${one.hours}`);
    say(mode, [`Opens to: ${MODES[settings.mode]}`, ...timed, ...passRule(settings)].join("; "));
    const now = JSON.stringify([state, settings.locked_down, heldUntil, connected]);
    if (shown !== (shown = now)) show(states, stateBadges(camera, heldUntil));
  }
  return { element, update };
}

/** It matters only where the door asks for a face. */
function passRule({ mode, timed_modes, takes_passes }) {
  if (![mode, ...timed_modes.map((one) => one.mode)].some((one) => one.includes("face"))) return [];
  return [takes_passes ? "a badge-only pass needs no face" : "no badge-only passes"];
}

function stateBadges({ settings, door_state: state, connected }, heldUntil) {
  const why = state?.release === "hold" && heldUntil ? `until ${clock(heldUntil)}` : RELEASES[state?.release];
  return [
    settings.locked_down && badge(connected ? "Locked down" : "Locked down, but cut off", "bad"),
    state?.is_locked === true && badge("Locked", "good"),
    state?.is_locked === false && badge(why ? `Unlocked ${why}` : "Unlocked", "warn"),
    state?.is_open === true && badge("Open", "warn"),
    state?.is_open === false && badge("Closed"),
    ALARMS.map((alarm) => state?.[alarm] && badge(DOOR_EVENTS[alarm], "bad")),
  ];
}

export function lockDown(which, path, onChanged) {
  const effect = "No badge, face, schedule or command opens it until this is lifted. The way out stays free.";
  askToConfirm(["Lock down ", which, "?"], h("p", {}, effect), "Lock down", () => call("PUT", path).then(onChanged));
}

export function liftLockdown(which, path, onChanged) {
  ask(["Lift the lockdown of ", which, "?"], h("p", {}, "Rules and unlock hours hold again."), "Lift", () =>
    command("DELETE", path).then(onChanged),
  );
}

function holdOpen({ door_id, door }, onChanged) {
  const value = wallClock(serverTime(HOUR_MS)).slice(0, 16);
  const until = h("input", { type: "datetime-local", name: "until", required: true, value });
  ask(["Hold ", named(door), " open"], field("Until", until, "Anyone can walk in meanwhile."), "Hold open", (values) =>
    command("PUT", `doors/${door_id}/hold`, { until: instant(values.until) }).then(onChanged),
  );
}

function presentBadge({ id, name }) {
  const number = field(
    "Badge number",
    h("input", { name: "badge", required: true, autocomplete: "off" }),
    "As if it were held to the reader: the door still asks for its holder's face or PIN, if it does there.",
  );
  ask(["Present a badge at ", named(name)], number, "Present", async (values) => {
    const visit = await call("POST", `cameras/${id}/attempts`, values);
    notify(visit.granted ? "Granted. " : "Refused. ", whyAllowed(visit));
  });
}
