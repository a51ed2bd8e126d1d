// The visit log, and beside it why one visit ended as it did.

import { download, get, listen } from "../api.js";
import { evidenceChart } from "../chart.js";
import { h, named, show } from "../dom.js";
import { icon } from "../icons.js";
import { badge, button, choice, empty, facts, field, heading, outcomeBadge } from "../parts.js";
import { OUTCOMES, counted, when, who, why } from "../words.js";

const PAGE = 25;

export async function visits({ server, admin, signal, options }) {
  if (!server.visit_days) {
    const advice =
      "Set visit_days under [privacy] in server.toml to keep one. The Doors page still shows visits as they happen.";
    return [heading("Visits"), empty("visits", "The visit log is off", advice)];
  }
  const [cameras, people] = await Promise.all([get("cameras"), get("people")]);
  const filters = filterForm(cameras, people, options, () => load().catch(console.warn));
  const query = (more) =>
    new URLSearchParams([
      ...[...new FormData(filters)].filter(([, value]) => value),
      ...Object.entries(more),
    ]);
  const [list, body, detail] = [
    h("ul.visits.card"),
    h("div"),
    h("section.card.detail", { "aria-label": "The chosen visit" }),
  ];
  const older = button("Show older visits", () => load(next), ".wide");
  const split = h("div.split", {}, h("div", {}, list, older), detail);
  const rows = new Map();
  let next,
    chosen = options.get("id"),
    loads = 0;

  function rowOf(visit) {
    const onclick = () => choose(visit.id).then(() => detail.scrollIntoView({ block: "nearest" }));
    rows.set(visit.id, row(visit, onclick));
    return h("li", {}, rows.get(visit.id));
  }

  async function choose(id) {
    chosen = id;
    for (const [other, element] of rows) element.ariaCurrent = other === id ? "true" : null;
    const content = await get(`visits/${encodeURIComponent(id)}`).then(explained, (error) =>
      h("p.problem", {}, error.message),
    );
    if (chosen === id) show(detail, content);
  }

  async function load(before = null) {
    const mine = ++loads;
    const page = await get(`visits?${query(before === null ? { limit: PAGE } : { limit: PAGE, before })}`);
    if (mine !== loads) return;
    if (before === null) {
      rows.clear();
      show(list);
    }
    list.append(...page.visits.map(rowOf));
    next = page.next;
    older.hidden = next === null;
    show(body, rows.size ? split : nothingYet(query({}).size > 0));
    if (rows.size)
      await choose(mine === 1 && chosen ? chosen : rows.has(chosen) ? chosen : page.visits[0].id);
  }

  async function catchUp() {
    if (!rows.size) return load();
    const mine = loads;
    const page = await get(`visits?${query({ limit: PAGE })}`);
    const fresh = page.visits.filter((visit) => !rows.has(visit.id));
    if (fresh.length === PAGE) await load();
    else if (mine === loads) list.prepend(...fresh.map(rowOf));
  }

  await load();
  const refresh = () => catchUp().catch(console.warn);
  listen("visits/live", refresh, signal, refresh);
  const csv =
    admin &&
    button([icon("download"), "Export CSV"], () => download(`visits/export?${query({})}`, "visits.csv"));
  return [
    heading("Visits", `Kept for ${counted(server.visit_days, "day")}, without pictures.`, csv),
    filters,
    body,
  ];
}

function filterForm(cameras, people, options, onchange) {
  const filter = (label, name, offered) =>
    field(label, choice(name, [["", "All"], ...offered], options.get(name)));
  return h(
    "form.filters",
    { onchange, "aria-label": "Filters" },
    filter(
      "Door",
      "camera",
      cameras.map(({ name }) => [name, name]),
    ),
    filter(
      "Outcome",
      "outcome",
      Object.entries(OUTCOMES).map(([outcome, { label }]) => [outcome, label]),
    ),
    filter(
      "Person",
      "person_id",
      people.map(({ id, name }) => [id, name]),
    ),
  );
}

const nothingYet = (filtered) =>
  filtered
    ? empty("visits", "No visit matches", "Set a filter back to All.")
    : empty("visits", "No visits yet", "Walk up to a paired camera, and the visit appears here.");

const row = (visit, onclick) =>
  h(
    "button",
    { onclick },
    h(
      "span.grow",
      {},
      h("strong", {}, named(who(visit))),
      h("small.muted", {}, named(visit.camera), ` · ${when(visit.decided_at)}`),
    ),
    visit.tailgating && badge("Tailgating", "bad"),
    outcomeBadge(visit),
  );

function explained(visit) {
  const figure = (value) => value?.toFixed(1) ?? "–";
  return [
    h(
      "header",
      {},
      h("h2.grow", {}, named(who(visit))),
      visit.replayed && badge("Replay"),
      outcomeBadge(visit),
    ),
    h("p", {}, why(visit), visit.tailgating && " They came close behind someone who was recognised."),
    facts({
      Door: named(visit.camera),
      Time: when(visit.decided_at),
      Frames: visit.faces,
      Evidence: figure(visit.score),
      Threshold: figure(visit.threshold),
    }),
    visit.score !== null && visit.trail.length > 0
      ? evidenceChart(visit)
      : h("p.muted", {}, "There was no evidence to weigh."),
  ];
}
