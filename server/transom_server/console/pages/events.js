// What has happened to the doors, and the latest alerts for the Doors page.

import { link, query } from "../address.js";
import { get, listen, serverTime } from "../api.js";
import { offered } from "../cameras.js";
import { h, named, show } from "../dom.js";
import { choice, field } from "../parts/controls.js";
import { badge, empty, heading, time } from "../parts/display.js";
import { row } from "../parts/lists.js";
import { zoneNote } from "../times.js";
import { listing } from "../visits/listing.js";
import { DOOR_EVENTS, whyAllowed } from "../words.js";

const LATEST_ALERTS = 3;
const DAY_MS = 86_400_000;

const draw = (event) =>
  row(
    [h("strong", {}, DOOR_EVENTS[event.kind]), " at ", named(event.door ?? event.camera)],
    [time(event.happened_at), event.access && ` · ${whyAllowed(event) ?? ""}`],
    event.visit_id && h("a", { href: link("visits", { id: event.visit_id }) }, "Visit"),
    event.late && badge("Reported late"),
    event.alert && badge("Alert", "bad"),
  );

export async function events({ server, signal, options }) {
  if (!server.visit_days) {
    const advice = "It is kept with the visit log. The Doors page still shows alerts as they happen.";
    return [heading("Events"), empty("events", "The log is off", advice)];
  }
  const wanted = { door_id: options.get("door_id") ?? "", kind: options.get("kind") ?? "" };
  const kinds = [["", "All"], ["alerts", "Alerts"], ...Object.entries(DOOR_EVENTS)];
  const filters = {
    Door: choice("door_id", [["", "All"], ...offered(await get("doors", signal))], wanted.door_id),
    Event: choice("kind", kinds, wanted.kind),
  };
  const onchange = ({ target }) => (location.hash = link("events", { ...wanted, [target.name]: target.value }));

  async function read(before) {
    const only = wanted.kind === "alerts" ? { door_id: wanted.door_id, alert: true } : wanted;
    const { events: items, next } = await get(`door-events?${query({ ...only, before, limit: 50 })}`, signal);
    return { items, next };
  }
  const nothing = h("p.muted", {}, "Nothing yet. Events come from doors with a lock.");
  const list = listing({ read, key: ({ id }) => id, row: draw, rows: h("ul.entries"), nothing }, signal);
  listen("door-events/live", ({ event }) => event && list.refresh(), signal, list.refresh);
  return [
    heading("Events", `What has happened to the doors. ${zoneNote()}`),
    h(
      "div.filters",
      { onchange },
      Object.entries(filters).map(([label, menu]) => field(label, menu)),
    ),
    h("section.card", { "aria-label": "Door events" }, list.element),
  ];
}

/** Those of the last day. Hidden while there are none. */
export function latestAlerts(signal) {
  const list = h("ul.entries", { "aria-live": "assertive" });
  const all = h("a", { href: link("events", { kind: "alerts" }) }, "All alerts");
  const header = h("header", {}, h("h2.grow", {}, "Alerts"), all);
  const element = h("section.card.alerts", { "aria-label": "Alerts", hidden: true }, header, list);
  const known = new Map();

  function add(...alerts) {
    for (const alert of alerts) known.set(alert.id, alert);
    const newest = [...known.values()].sort((one, other) => Date.parse(other.happened_at) - Date.parse(one.happened_at));
    for (const { id } of newest.splice(LATEST_ALERTS)) known.delete(id);
    show(list, newest.map(draw));
    element.hidden = !newest.length;
  }
  const asked = () => query({ alert: true, since: serverTime(-DAY_MS), limit: LATEST_ALERTS });
  return { element, add, load: async () => add(...(await get(`door-events?${asked()}`, signal)).events) };
}
