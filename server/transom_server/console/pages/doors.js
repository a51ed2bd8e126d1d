// Each camera's health, what it sees now, how its lock stands, and who came last to its door.

import { link, query } from "../address.js";
import { get, listen, persist, repeat } from "../api.js";
import { manageCamera, pairCamera, pairedCameras, startingAdvice } from "../cameras.js";
import { h, named, say, show } from "../dom.js";
import { icon } from "../icons.js";
import { isAlarmed, liftLockdown, lockDown, lockPanel } from "../lock.js";
import { button } from "../parts/controls.js";
import { badge, empty, facts, heading, outcomeBadge, time } from "../parts/display.js";
import { viewer } from "../viewer.js";
import { who } from "../words.js";
import { latestAlerts } from "./events.js";

const HEALTH_EVERY_MS = 2000;
const GONE_AFTER_MS = 1500;
const RECENT_VISITS = 3;

export async function doors({ server, admin, enrols, operates, signal, reload }) {
  const pair = (kind) =>
    admin && button([icon("plus"), "Pair a camera"], () => pairCamera(server, reload), kind);
  const cameras = await pairedCameras(signal);
  const rightsAt = ({ door_id }) => ({ admin, enrols, operator: operates(door_id) });
  const card = (camera) => door(camera, rightsAt(camera), signal, { reload, refresh });
  const [cards, alerts] = [new Map(cameras.map((camera) => [camera.name, card(camera)])), latestAlerts(signal)];
  const lockAll = button("Lock down all", () => lockDown("every door", "lockdown", refresh), ".cautious");
  const liftAll = button("Lift all lockdowns", () => liftLockdown("every door", "lockdown", refresh));
  const ids = (list) => list.map((camera) => [camera.id, camera.name, camera.door]).join();

  function offerLockdown(now) {
    const operated = now.filter(({ door_id }) => operates(door_id));
    lockAll.hidden = operated.every(({ settings }) => settings.locked_down);
    liftAll.hidden = !operated.some(({ settings }) => settings.locked_down);
  }
  offerLockdown(cameras);

  async function refresh() {
    const now = await pairedCameras(signal);
    offerLockdown(now);
    if (ids(now) === ids(cameras)) for (const camera of now) cards.get(camera.name).showHealth(camera);
    else if (!signal.aborted && !document.querySelector("dialog")) reload();
  }
  repeat(refresh, HEALTH_EVERY_MS, signal);
  addEventListener("unreachable", () => cards.forEach((card) => card.showHealth(null)), { signal });

  function catchUp() {
    cards.forEach((one) => one.loadVisits(server.visit_days > 0).catch(console.warn));
    alerts.load().catch(console.warn);
  }
  function onNews({ camera, event, visit, state }) {
    if (visit) cards.forEach((one) => one.addVisit(visit));
    else if (!event) cards.get(camera)?.showState(state);
    else if (event.alert) alerts.add(event);
  }
  listen("door-events/live", onNews, signal, catchUp);
  if (cameras.some(({ door_id }) => operates(door_id)))
    listen("cameras/live", (preview) => cards.get(preview.camera)?.showPreview(preview), signal);

  const advice =
    "Pair one, or run “transom agent orbbec” (or your sensor) on the server's own host, which pairs itself.";
  return [
    heading("Doors", "What each camera sees now. Faces are shown, never stored.", liftAll, lockAll, cards.size > 0 && pair()),
    alerts.element,
    cards.size
      ? h(
          "div.grid",
          {},
          [...cards.values()].map((card) => card.element),
        )
      : empty("doors", "No camera is paired yet", advice, pair(".primary")),
  ];
}

function door(first, { admin, enrols, operator }, signal, { reload, refresh }) {
  const [view, state, health] = [viewer(), h("span"), h("div")];
  const list = h("ul.recent", {}, h("li.muted", {}, "Loading visits…"));
  const trouble = h("p.problem", { role: "alert" });
  const start = h("div", {}, startingAdvice());
  const lock = lockPanel(first, operator, refresh);
  const element = h("section.card.door", { "aria-label": first.name });
  let camera, gone;
  let recent = [];

  function rest() {
    gone = null;
    if (!camera) view.rest("No news from the server");
    else if (!camera.connected) view.rest(camera.last_seen_at ? "Not connected" : "Not started yet");
    else if (camera.health?.trouble) view.rest("The camera sends no frames");
    else view.rest(operator ? "No one at the door" : "This token sees no faces here");
  }

  /** Null while the server cannot be asked. */
  function showHealth(now) {
    camera = now;
    const reported = camera?.connected && camera.health;
    show(state, healthBadge(camera));
    say(trouble, [reported?.trouble, reported?.door_trouble].filter(Boolean).join("; "));
    lock.update(camera);
    element.classList.toggle("alarmed", isAlarmed(camera?.door_state));
    start.hidden = !admin || !camera || camera.last_seen_at !== null;
    const experts = camera?.experts.length > 0 && `Experts at work: ${camera.experts.join(", ")}`;
    const strangers = camera?.strangers && h("small.strangers.muted", {}, camera.strangers.summary);
    show(health, camera && facts(figures(camera)), experts && h("small.experts.muted", {}, experts), strangers);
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
        { href: link("visits", { id: visit.id }) },
        h("bdi.grow", {}, who(visit)),
        h("small.muted", {}, time(visit.decided_at)),
        outcomeBadge(visit),
      );
    show(
      list,
      recent.length ? recent.map((visit) => h("li", {}, row(visit))) : h("li.muted", {}, "No visits yet"),
    );
  }

  async function loadVisits(areLogged) {
    if (!areLogged) return showVisits(recent);
    const path = `visits?${query({ door_id: first.door_id, limit: RECENT_VISITS })}`;
    const failed = () => show(list, h("li.muted", {}, "The visits could not be loaded. Trying again…"));
    showVisits((await persist(() => get(path, signal), signal, failed)).visits);
  }

  showHealth(first);
  const actions = [
    h("a.button", { href: link("enrol", { camera: first.name }) }, "Enrol here"),
    admin && h("a.button", { href: link("access", { door: first.door_id }) }, "Rules"),
    admin && button("Manage", () => manageCamera(first, reload)),
  ];
  return {
    showHealth,
    showState: (door_state) => camera && showHealth({ ...camera, door_state }),
    showPreview,
    loadVisits,
    addVisit: (visit) =>
      visit.door_id === first.door_id && showVisits([visit, ...recent.filter((old) => old.id !== visit.id)]),
    element: show(
      element,
      h("header", {}, h("h2.grow", {}, named(first.door)), state),
      first.name !== first.door && h("small.muted", {}, "Camera: ", named(first.name)),
      [view.element, lock.element, trouble, start, health, list],
      enrols && h("div.actions", {}, actions),
    ),
  };
}

function healthBadge(camera) {
  if (!camera) return badge("No news");
  if (!camera.connected || !camera.health) return badge("Offline", "bad");
  if (camera.health.trouble) return badge("No frames", "warn");
  return camera.health.door_trouble ? badge("Door fault", "warn") : badge("Online", "good");
}

function figures({ connected, health, last_seen_at, agent_version }) {
  const running =
    connected && health
      ? {
          "Frames/s": health.frames_per_s.toFixed(0),
          "Valid depth": `${Math.round(100 * health.valid_depth)}%`,
        }
      : { "Last seen": last_seen_at ? time(last_seen_at) : "Not yet" };
  return { ...running, ...(agent_version && { Agent: agent_version }) };
}
