// Who is enrolled: their looks and consent, and renaming, renewing, merging, suspending, exporting and erasing.

import { link, remember } from "../address.js";
import { call, download, get } from "../api.js";
import { consentFields, consentFrom } from "../consent.js";
import { h, named, namedPerson, show } from "../dom.js";
import { icon } from "../icons.js";
import { button, tick } from "../parts/controls.js";
import { ask, askToConfirm, askToRename } from "../parts/dialogs.js";
import { avatar, badge, empty, facts, heading, notify } from "../parts/display.js";
import { learningButton } from "../people/learning.js";
import { chooseMerge } from "../people/merging.js";
import { isShutOut, suspensionButton, whyShutOut } from "../people/suspension.js";
import { matching, searchBox } from "../search.js";
import { day } from "../times.js";
import { counted, daysOf } from "../words.js";

const PAGE = 60;
const DOORS_SHOWN = 8;

export async function people({ server, admin, enrols, signal, options, reload }) {
  const everyone = await get("roster/people");
  const enrol = () => enrols && h("a.button.primary", { href: "#/enrol" }, icon("plus"), "Enrol someone");
  if (!everyone.length) {
    const advice = "People are enrolled in front of one of the cameras, with their consent.";
    return [heading("People"), empty("people", "No one is enrolled yet", advice, enrol())];
  }

  const [shutOut, onlyShutOut] = [everyone.filter(isShutOut), options.has("suspended")];
  const urgency = (person) => (person.has_expired ? 2 : person.expires_soon ? 1 : 0);
  const ordered = (onlyShutOut ? shutOut : everyone).toSorted((one, other) => urgency(other) - urgency(one));
  const [grid, place] = [h("div.grid"), h("p.muted", { role: "status" })];
  const turn = (by) => () => {
    relist(typed, page + by);
    scrollTo({ top: 0 });
  };
  const [previous, next] = [
    button("Previous", turn(-1), ".repeatable"),
    button("Next", turn(1), ".repeatable"),
  ];
  const relist = (...what) => list(...what).catch((error) => signal.aborted || notify(error.message));
  let typed, page, latest;

  /** Only the people on the page are read in full. */
  async function list(search, wantedPage) {
    const matches = matching(search);
    const found = ordered.filter((person) => matches(person.name));
    const pages = Math.ceil(found.length / PAGE);
    [typed, page] = [search, Math.max(1, Math.min(wantedPage, pages))];
    const [from, to] = [(page - 1) * PAGE, Math.min(page * PAGE, found.length)];
    remember({ search, page: page > 1 && page });
    const ids = (latest = found.slice(from, to).map(({ id }) => id));
    const read = (path, key) => get(`${path}?${new URLSearchParams(ids.map((id) => [key, id]))}`, signal);
    const [whole, doorsOf] = ids.length
      ? await Promise.all([read("people", "id"), read("rules/doors", "person_id")])
      : [[]];
    if (ids !== latest) return;
    whole.sort((one, other) => ids.indexOf(one.id) - ids.indexOf(other.id));
    show(
      grid,
      whole.map((person) => card(person, doorsOf[person.id], enrols && { admin, server, everyone, reload })),
    );
    show(place, found.length ? `${from + 1}–${to} of ${found.length}` : "No one has that name.");
    [previous.disabled, next.disabled] = [page === 1, page >= pages];
    previous.hidden = next.hidden = pages < 2;
  }

  signal.throwIfAborted(); // The address would be another page's.
  await list(options.get("search") ?? "", parseInt(options.get("page")) || 1);
  return [
    heading("People", `${counted(everyone.length, "person", "people")}.`, enrol()),
    h(
      "div.filters",
      {},
      searchBox(typed, (search) => relist(search, 1)),
    ),
    (onlyShutOut || shutOut.length > 0) &&
      tick(`Only who is suspended or past their last day (${shutOut.length})`, {
        checked: onlyShutOut,
        onchange: () => (location.hash = link("people", { search: typed, suspended: !onlyShutOut })),
      }),
    grid,
    h("div.pager", {}, previous, place, next),
  ];
}

/** `editing` is false for a token that cannot enrol. */
function card(person, doorNames, editing) {
  const doors = h(
    "a",
    { href: link("access", { tab: "roster", person: person.id }) },
    doorNames.slice(0, DOORS_SHOWN).map((name, at) => [at > 0 && ", ", named(name)]),
    doorNames.length > DOORS_SHOWN && ` and ${doorNames.length - DOORS_SHOWN} more`,
    !doorNames.length && "No door",
  );
  return h(
    "section.card.person",
    { "aria-label": person.name },
    h(
      "header",
      {},
      avatar(person.name),
      h("h2.grow", {}, named(person.name)),
      h("a", { href: link("visits", { person_id: person.id }) }, "Visits"),
    ),
    whyShutOut(person),
    facts({
      Looks: person.looks.length ? person.looks.map((one) => look(person, one, editing)) : "No face enrolled",
      ...(person.consent && consentFacts(person)),
      ...(person.learning && { Learning: named(person.learning) }),
      ...(daysOf(person.days) && { Days: daysOf(person.days) }),
      "Rules at": doors,
    }),
    editing && h("div.actions", {}, actions(person, editing)),
  );
}

const consentFacts = ({ consent, has_expired, expires_soon }) => ({
  Consent: [named(consent.text), h("span.muted", {}, ` · ${day(consent.given_at)}`)],
  Expires: [day(consent.expires_at), " ", !has_expired && expires_soon && badge("Expires soon", "warn")],
});

function look(person, { id, name, frames, missing_poses: missing, learned, enrolled_at }, editing) {
  const remove = () =>
    askToConfirm(
      ["Delete the look ", named(name), "?"],
      h("p", {}, "Its frames and templates go at once. This cannot be undone."),
      "Delete",
      () => call("DELETE", `people/${person.id}/looks/${id}`).then(editing.reload),
    );
  const label = `Delete the look ${name}`;
  const poses = missing.length ? `lacks ${missing.join(", ")}` : "all poses";
  const detail = learned ? `refreshed ${day(enrolled_at)}` : poses;
  return h(
    "div.look",
    {},
    h("span.grow", {}, named(name), h("span.muted", {}, ` · ${counted(frames, "frame")}, ${detail}`)),
    person.unusable_looks.includes(id) && badge("No usable frame", "bad"),
    editing.admin &&
      (learned || person.looks.filter((one) => !one.learned).length > 1) &&
      Object.assign(button(icon("close"), remove, ".quiet"), { ariaLabel: label, title: label }),
  );
}

function actions(person, { admin, server, everyone, reload }) {
  const path = `people/${person.id}`;
  const rename = () => askToRename(namedPerson(person), (values) => call("PATCH", path, values).then(reload));
  const renew = async () =>
    ask(
      ["Renew the consent of ", namedPerson(person)],
      consentFields((await get(path)).consent),
      "Renew",
      (values) => call("PUT", `${path}/consent`, consentFrom(values)).then(reload),
    );
  const atCamera = (label, options) =>
    h("a.button", { href: link("enrol", { person: person.id, ...options }) }, label);
  return [
    !person.consent && atCamera("Enrol"),
    person.consent && !person.has_expired && [atCamera("Check", { check: true }), atCamera("Add a look")],
    person.consent && button("Renew", renew),
    (person.consent || person.learning) && learningButton(person, reload),
    admin && [
      button("Rename", rename),
      everyone.length > 1 && button("Merge", () => chooseMerge(person, everyone, reload)),
      button("Export", () => download(`${path}/export`, `${person.id}.zip`)),
      suspensionButton(person, reload),
      button("Erase", () => erase(person, server, reload), ".cautious"),
    ],
  ];
}

function erase(person, server, reload) {
  const explanation = [
    h(
      "p",
      {},
      "Their frames, templates, consent and name go at once, also from past visits. This cannot be undone.",
    ),
    h(
      "p.caution",
      {},
      h("strong", {}, "Out of reach: "),
      `${server.out_of_reach}. Remove them from those yourself.`,
    ),
  ];
  async function submit() {
    const { journal_emptied } = await call("DELETE", `people/${person.id}`);
    notify(
      "Erased ",
      named(person.name),
      ".",
      !journal_emptied &&
        " Old pages stay in the database's journal until a long read, such as a backup, ends.",
    );
    await reload();
  }
  askToConfirm(["Erase ", namedPerson(person), "?"], explanation, "Erase for good", submit);
}
