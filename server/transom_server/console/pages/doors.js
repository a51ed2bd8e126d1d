// Each camera's health, what it sees now, and who came last.

import { get, listen, repeat } from "../api.js";
import { manageCamera, pairCamera } from "../cameras.js";
import { h, named, say, show } from "../dom.js";
import { icon } from "../icons.js";
import { badge, button, empty, facts, heading, outcomeBadge } from "../parts.js";
import { viewer } from "../viewer.js";
import { counted, when, who } from "../words.js";

const HEALTH_EVERY_MS = 2000;
const GONE_AFTER_MS = 1500;
const RECENT_VISITS = 3;

export async function doors({ server, admin, signal, reload }) {
  const pair = (kind) =>
    admin && button([icon("plus"), "Pair a camera"], () => pairCamera(server, reload), kind);
  const paired = async () => (await get("cameras")).filter((camera) => !camera.revoked_at);
  const cameras = await paired();
  const cards = new Map(cameras.map((camera) => [camera.name, door(camera, admin, reload)]));
  const ids = (list) => list.map((camera) => camera.id).join();

  async function refresh() {
    const now = await paired();
    if (ids(now) === ids(cameras)) for (const camera of now) cards.get(camera.name).showHealth(camera);
    else if (!signal.aborted && !document.querySelector("dialog")) reload();
  }
  repeat(refresh, HEALTH_EVERY_MS, signal);
  const catchUp = () => server.visit_days && cards.forEach((card) => card.loadVisits());
  listen("visits/live", (visit) => cards.get(visit.camera)?.addVisit(visit), signal, catchUp);
  if (admin) listen("cameras/live", (preview) => cards.get(preview.camera)?.showPreview(preview), signal);

  const advice =
    "Pair one, or run “transom agent kinect” (or realsense) on the server's own host, which pairs itself.";
  return [
    heading("Doors", "What each camera sees now. Faces are shown, never stored.", cards.size > 0 && pair()),
    cards.size
      ? h(
          "div.grid",
          {},
          [...cards.values()].map((card) => card.element),
        )
      : empty("doors", "No camera is paired yet", advice, pair(".primary")),
  ];
}

function door(first, admin, reload) {
  const [view, state, health, list] = [viewer(), h("span"), h("div"), h("ul.recent")];
  const trouble = h("p.problem", { role: "alert" });
  let camera,
    gone,
    recent = [];

  function rest() {
    gone = null;
    if (!camera.connected)
      view.rest(camera.last_seen_at ? "Not connected" : "Run “transom agent” on its host");
    else view.rest(admin ? "No one at the door" : "Faces need an admin token");
  }

  function showHealth(now) {
    camera = now;
    const reported = camera.connected && camera.health;
    show(
      state,
      !reported
        ? badge("Offline", "bad")
        : reported.trouble
          ? badge("No frames", "warn")
          : badge("Online", "good"),
    );
    say(trouble, reported?.trouble ?? "");
    const figures = reported
      ? {
          "Frames/s": reported.frames_per_s.toFixed(0),
          "Valid depth": `${Math.round(100 * reported.valid_depth)}%`,
        }
      : { "Last seen": camera.last_seen_at ? when(camera.last_seen_at) : "Not yet" };
    show(health, facts({ ...figures, Allowed: counted(camera.allowed.length, "person", "people") }));
    if (!gone) rest();
  }

  function showPreview(preview) {
    view.show(preview);
    clearTimeout(gone);
    gone = setTimeout(rest, GONE_AFTER_MS);
  }

  function showVisits(visits) {
    recent = visits.slice(0, RECENT_VISITS);
    const row = (visit) =>
      h(
        "a",
        { href: `#/visits?id=${visit.id}` },
        h("bdi.grow", {}, who(visit)),
        h("small.muted", {}, when(visit.decided_at)),
        outcomeBadge(visit),
      );
    show(
      list,
      recent.length ? recent.map((visit) => h("li", {}, row(visit))) : h("li.muted", {}, "No visits yet"),
    );
  }

  showHealth(first);
  showVisits([]);
  const query = new URLSearchParams({ camera: first.name, limit: RECENT_VISITS });
  const actions = [
    h("a.button", { href: `#/enrol?${new URLSearchParams({ camera: first.name })}` }, "Enrol here"),
    button("Manage", () => manageCamera(camera, reload)),
  ];
  return {
    showHealth,
    showPreview,
    addVisit: (visit) => showVisits([visit, ...recent.filter((old) => old.id !== visit.id)]),
    loadVisits: () => get(`visits?${query}`).then((page) => showVisits(page.visits), console.warn),
    element: h(
      "section.card.door",
      { "aria-label": first.name },
      h("header", {}, h("h2.grow", {}, named(first.name)), state),
      [view.element, trouble, health, list],
      admin && h("div.actions", {}, actions),
    ),
  };
}
