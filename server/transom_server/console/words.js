// Outcomes and reasons in plain words.

import { spelt } from "./times.js";

export const OUTCOMES = {
  recognized: { label: "Recognised" },
  unknown: { label: "Unknown", tone: "warn" },
  spoof: { label: "Spoof", tone: "bad" },
  no_face: { label: "No face", tone: "plain" },
};

export const MODES = {
  badge_and_face: "Badge and face",
  face_alone: "Face alone",
  badge_alone: "Badge alone",
  badge_and_pin: "Badge and PIN",
  face_and_pin: "Face and PIN",
  report_only: "Nothing: only report",
};

export const DOOR_EVENTS = {
  opened: "Opened",
  closed: "Closed",
  forced_open: "Forced open",
  held_open: "Held open",
  not_opened: "Unlocked, but not opened",
  exit_button: "Exit button pressed",
  unlocked: "Unlocked",
  locked: "Locked again",
  fire: "Fire alarm",
  fire_ended: "Fire alarm ended",
  tamper: "Tamper",
  tamper_ended: "Tamper ended",
  badge_refused: "Badge or PIN refused",
};

const REASONS = {
  no_match: "The face matched no one closely enough.",
  empty_gallery: "No one was enrolled.",
  look_alike: "Two enrolled people matched about equally, so neither was named.",
  experts_disagree: "The experts did not agree on one person.",
  frames_disagree: "Too many frames spoke against the best match.",
  too_brief: "The face was in view too briefly to be named.",
  too_far: "They stayed too far from the camera.",
  too_close: "They were too close to the camera.",
  turned_away: "They never faced the camera.",
  obscured: "Too much of the face was covered.",
  not_a_face: "What the camera saw did not have the shape of a face.",
  not_seen: "They left before the camera got a look at them.",
  flat: "The face was flat, like a photograph or a screen.",
  not_compared: "The badge settled it, so no face was compared.",
  server_away: "The server was away, so the camera kept only the time.",
  gallery_unavailable: "The database could not be reached, so no one was named.",
  overloaded: "The server was overloaded, and did not get to this visit in time.",
  server_error: "The server failed on this visit. Its log has the cause.",
};

const ACCESS = {
  always: "A rule lets them pass here at any time.",
  in_hours: "A rule lets them pass here at this hour.",
  no_rule: "No rule lets them pass at this door.",
  outside_hours: "They came outside their hours at this door.",
  closed_day: "They came on a closed day.",
  suspended: "They were suspended, or their consent had ended.",
  camera_revoked: "The camera had been revoked.",
  late: "The rules allowed them, but the news came too late to act on.",
  unknown_badge: "The badge is no one's.",
  not_enrolled: "The badge's holder has neither an enrolled face nor a badge-only pass that this door takes.",
  wrong_face: "The face did not match the badge's holder.",
  no_face: "No usable face came with the badge.",
  spoof: "The badge came with a picture of a face.",
  badge_needed: "The rules allow them, but this door opens only with their badge too.",
  pin_needed: "The rules allow them, but this door opens only with their PIN too.",
  wrong_pin: "The PIN was wrong, or they have none.",
  pin_blocked: "Too many wrong PINs were typed for them, so theirs is blocked for a while.",
  lockdown: "The door was locked down.",
  someone_nearer: "Someone else stood nearer the door, and would have gone through first.",
  report_only: "The rules allow them, but this door is set to report only.",
  cooldown: "The door had only just opened for them.",
  no_card: "The door's panel needs a card, and they have no badge of the form FACILITY:CARD.",
  outside_days: "It was before their first day, or after their last.",
  rule_outside_days: "Their rule at this door had not begun, or had ended.",
  badge_outside_days: "The badge was not valid yet, or no longer.",
  server_away: "Transom did not open the door.",
  passed_on: "The badge went to the panel with no face checked.",
};

/** Null where the outcome says it all, and for visits from before there were reasons. */
export const whyAllowed = (visit) => ACCESS[visit.access] ?? null;

export function who(visit) {
  if (visit.badge_holder && !visit.person) return `Badge of ${visit.badge_holder}`;
  if (visit.reason === "server_away") return visit.badge ? "A badge, not checked" : "Someone, not checked";
  if (visit.access === "unknown_badge") return "Unknown badge";
  if (visit.badge && visit.access === "not_recognized") return "A PIN, with no known face";
  if (visit.badge && visit.outcome !== "recognized")
    return `Badge of ${visit.badge_holder_id || visit.access === "suspended" ? "a suspended" : "an erased"} person`;
  if (visit.outcome === "recognized")
    return visit.person ?? (visit.person_id ? "Suspended person" : "Erased person");
  return { unknown: "Unknown person", spoof: "Not a real face", no_face: "No usable face" }[visit.outcome];
}

export function why(visit) {
  if (visit.outcome === "recognized" && visit.badge) return "Their face matched their badge.";
  if (visit.reason === "no_match" && visit.badge) return "The face was compared with the holder's alone.";
  if (visit.outcome === "recognized")
    return "Their evidence passed the threshold, well ahead of anyone else's.";
  return REASONS[visit.reason] ?? `The reason given is “${visit.reason}”.`;
}

/** Empty with neither a first nor a last day. */
export const daysOf = ({ first, last } = {}) =>
  [first && `from ${spelt(first)}`, last && `until ${spelt(last)}`].filter(Boolean).join(" ");

export const whenOf = ({ hours, on_closed_days, days }) =>
  [hours ?? "Always", on_closed_days && "closed days too", daysOf(days)].filter(Boolean).join(", ");

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

export const counted = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;

export const metres = (mm) => `${(mm / 1000).toFixed(1)} m`;

export const figure = (value) => value?.toFixed(1) ?? "–";
