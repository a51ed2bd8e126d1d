// What was done, newest first, with today's names.

import { query, remember } from "../address.js";
import { get } from "../api.js";
import { h, named, show } from "../dom.js";
import { choice, field } from "../parts/controls.js";
import { time } from "../parts/display.js";
import { card, row } from "../parts/lists.js";
import { matching, searchBox } from "../search.js";
import { daysAfter, instant, when, zoneNote } from "../times.js";
import { listing } from "../visits/listing.js";

const MOST_NAMES = 100;
const SENTENCES = {
  access_gained: (whom, door) => [whom, " gained access at ", door],
  access_lost: (whom, door) => [whom, " lost access at ", door],
  hours_changed: (whom, door) => [whom, " got other hours or days at ", door],
  camera_paired: (camera, door) => ["The camera ", camera, " was paired at ", door],
  camera_revoked: (camera, door) => ["The camera ", camera, " was revoked at ", door],
  camera_moved_away: (camera, door) => ["The camera ", camera, " was moved from ", door],
  camera_moved_here: (camera, door) => ["The camera ", camera, " was moved to ", door],
  group_joined: (person, group) => [person, " joined ", group],
  group_left: (person, group) => [person, " left ", group],
  badge_issued: (badge, holder) => [holder, " was issued the badge ", badge],
  badge_revoked: (badge, holder) => [holder, " had the badge ", badge, " revoked"],
  badge_presented: (holder, door) => [
    "A badge of ",
    holder ?? "no one",
    " was presented from afar at ",
    door,
  ],
  unlock_sent: (door) => ["An unlock was sent to ", door],
  hold_begun: (door) => [door, " was held open"],
  hold_ended: (door) => [door, " is no longer held open"],
  locked_down: (door) => [door, " was locked down"],
  lockdown_lifted: (door) => ["The lockdown of ", door, " was lifted"],
  pin_set: (person) => [person, " got a new PIN"],
  pin_cleared: (person) => [person, " had their PIN cleared"],
  access_suspended: (person) => [person, " was suspended"],
  access_resumed: (person) => [person, " is no longer suspended"],
  day_closed: (day, door) => [day, " became a closed day at ", door ?? "every door"],
  look_deleted: (_, person) => [person, " had a look deleted"],
  vouched_for: (person) => [person, " was vouched for, with a look that did not match"],
  twin_confirmed: (person) => [person, " was confirmed as a twin"],
  merged: (_, kept) => ["Another record was merged into ", kept],
  misnamed: () => "A visit was marked as wrongly named",
  misnamed_undone: () => "A visit is no longer marked as wrongly named",
  day_reopened: () => "A closed day was reopened",
};

const titled = (action) => action[0].toUpperCase() + action.slice(1).replaceAll("_", " ");

export async function auditTab({ options, signal }) {
  const paths = ["audit/actions", "roster/people", "groups", "doors", "cameras", "tokens"];
  const [actions, ...lists] = await Promise.all(paths.map((path) => get(path, signal)));
  const wanted = Object.fromEntries(["search", "action", "to"].map((key) => [key, options.get(key) ?? ""]));
  const body = h("div");
  let leaving = new AbortController();

  function change(changes) {
    remember(Object.assign(wanted, changes));
    list();
  }

  function list() {
    leaving.abort();
    const until = AbortSignal.any([signal, (leaving = new AbortController()).signal]);
    const matches = matching(wanted.search);
    const naming = wanted.search.trim() ? lists.flat().filter(({ name }) => matches(name)) : null;
    const note = (words) => h("p.muted", {}, words);
    if (naming?.length === 0)
      return show(body, note("No person, group, door, camera or token has that name."));
    if (naming?.length > MOST_NAMES) return show(body, note("Type more of the name."));
    async function read(before) {
      const end = wanted.to && instant(`${daysAfter(wanted.to, 1)}T00:00`);
      const asked = query({ action: wanted.action, until: end, before, limit: 50 });
      for (const { id } of naming ?? []) asked.append("naming", id);
      const { entries, names, next } = await get(`audit?${asked}`, until);
      return { items: entries.map((entry) => ({ ...entry, names: namesIn(entry, names) })), next };
    }
    const parts = {
      read,
      key: ({ id }) => id,
      row: draw,
      rows: h("ul.entries"),
      nothing: note("Nothing matches."),
    };
    return show(body, listing(parts, until).element);
  }

  const action = choice("action", [["", "All"], ...actions.map((one) => [one, titled(one)])], wanted.action);
  const to = h("input", { type: "date", value: wanted.to, min: "1971-01-01", max: "2199-12-31" });
  action.onchange = () => change({ action: action.value });
  to.onchange = () => to.validity.valid && change({ to: to.value });
  const search = searchBox(wanted.search, (search) => change({ search }));
  return card(
    "Audit",
    null,
    h("p.muted", {}, `Search for a person, group, door, camera or token. ${zoneNote()}`),
    h("div.fields", {}, search, field("Action", action), field("Up to", to)),
    list(),
  );
}

const namesIn = (entry, names) =>
  ["subject", "target", "actor"].map((key) => entry[key] && (names[entry[key]] ?? "(since removed)"));

function written(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (Array.isArray(value)) return value.map(written).join("; ") || "none";
  if (value instanceof Object) return Object.values(value).join(" ");
  return /^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(value) && Date.parse(value) ? when(value) : String(value ?? "none");
}

function changeLine([key, { old, new: now }]) {
  const values = old === null ? [now] : [old, now];
  return h("div", {}, `${titled(key)}: `, values.map((one, at) => [at > 0 && " → ", named(written(one))]));
}

function draw({ at, action, names, changes }) {
  const [subject, target] = names.map((name) => name && h("strong", {}, named(name)));
  const plain = [titled(action), subject && [": ", subject], target && [", ", target]];
  const by = names[2] ? ["token ", named(names[2])] : "command line or server";
  return row(SENTENCES[action]?.(subject, target) ?? plain, [
    Object.entries(changes).map(changeLine),
    [time(at), " · ", by],
  ]);
}
