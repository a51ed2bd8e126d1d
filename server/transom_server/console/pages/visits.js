// The visit log, visit by visit or day by day, with its filters and its export.

import { address, link, query, remember } from "../address.js";
import { download, get, listen } from "../api.js";
import { h, show } from "../dom.js";
import { icon } from "../icons.js";
import { button } from "../parts/controls.js";
import { empty, heading } from "../parts/display.js";
import { zone, zoneNote } from "../times.js";
import { days } from "../visits/days.js";
import { apiFilter, filterForm, folded } from "../visits/filters.js";
import { NARROW, log } from "../visits/log.js";
import { counted } from "../words.js";

const VIEWS = {
  log: { title: "Every visit", draw: log, path: "visits/export", file: "visits.csv" },
  days: { title: "First and last", draw: days, path: "visits/days/export", file: "days.csv" },
};

export async function visits({ server, admin, signal, options }) {
  if (!server.visit_days) {
    const advice =
      "Set visit_days under [privacy] in server.toml to keep one. The Doors page still shows visits as they happen.";
    return [heading("Visits"), empty("visits", "The visit log is off", advice)];
  }
  const lists = ["doors", "cameras", "roster/people"].map((path) => get(path, signal));
  const [doors, cameras, people] = await Promise.all(lists);
  const inUse = new Set(cameras.filter((camera) => !camera.revoked_at).map((camera) => camera.door_id));
  for (const door of doors) if (!inUse.has(door.id)) door.name += " (no camera)";
  const filters = filterForm(doors, people, options, () => change(Object.fromEntries(new FormData(filters))));
  const [tabs, body, misnamed] = [
    h("div.tabs", { role: "group", "aria-label": "View" }),
    h("div"),
    h("span"),
  ];
  const view = () => (address().options.get("view") === "days" ? VIEWS.days : VIEWS.log);
  let [shown, shownAt, leaving] = [null, null, new AbortController()];

  function change(changes) {
    remember({ ...changes, id: null });
    draw();
  }

  function draw() {
    leaving.abort();
    leaving = new AbortController();
    [shown, shownAt] = [null, withoutVisit()];
    for (const tab of tabs.children) tab.ariaPressed = String(VIEWS[tab.value] === view());
    try {
      const filter = apiFilter(filters);
      const until = AbortSignal.any([signal, leaving.signal]);
      const onMarked = () => get("server", signal).then(count);
      shown = view().draw(filter, nothing(query(filter).size > 0), until, { admin, onMarked });
      show(body, shown.element);
    } catch (error) {
      show(body, h("p.problem", { role: "alert" }, error.message));
    }
  }

  /** Back from an open visit leaves the list as it is. */
  function follow(event) {
    if (withoutVisit() !== shownAt || !shown?.follow) return;
    event.preventDefault();
    shown.follow();
  }

  function count({ misnamed: marked }) {
    const words = `${counted(marked, "visit")} marked as wrongly named`;
    show(
      misnamed,
      marked > 0 && [" ", h("a", { href: link("visits", { outcome: "misnamed" }) }, words), "."],
    );
  }

  const tab = ([value, { title }]) =>
    h("button", { value, onclick: () => change({ view: value !== "log" && value }) }, title);
  show(tabs, Object.entries(VIEWS).map(tab));
  count(server);
  draw();
  addEventListener("address", follow, { signal });
  NARROW.addEventListener("change", draw, { signal });
  const refresh = () => shown?.refresh();
  listen("visits/live", refresh, signal, refresh);

  const csv = () => download(`${view().path}?${query({ ...apiFilter(filters), zone })}`, view().file);
  const about = `Kept for ${counted(server.visit_days, "day")}, without pictures. ${zoneNote()}`;
  return [
    heading("Visits", [about, misnamed], admin && button([icon("download"), "Export CSV"], csv)),
    folded(filters),
    tabs,
    body,
  ];
}

function withoutVisit() {
  const { page, options } = address();
  return link(page, { ...Object.fromEntries(options), id: null });
}

const nothing = (filtered) =>
  filtered
    ? empty("visits", "No visit matches", "Widen the times, or set a filter back to All.")
    : empty("visits", "No visits yet", "Walk up to a paired camera, and the visit appears here.");
