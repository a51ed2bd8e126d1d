// Enrolling at the door: who has consented, who is invited, and the faces that await approval.

import { call, get } from "../api.js";
import { consentFields, consentFrom } from "../consent.js";
import { h, named, namedPerson } from "../dom.js";
import { button, field, tick } from "../parts/controls.js";
import { ask, askToConfirm, closeDialogs, dialog } from "../parts/dialogs.js";
import { badge, notify } from "../parts/display.js";
import { card, row, rows } from "../parts/lists.js";
import { day, daysAfter, instant, today, when } from "../times.js";
import { viewer } from "../viewer.js";
import { counted } from "../words.js";

const STATES = {
  awaits_approval: ["Awaits approval", "warn"],
  invited: ["Invited", "good"],
  not_invited: ["Not invited"],
  consent_expired: ["Consent expired", "bad"],
  no_consent: ["No consent"],
};

export async function invitationsTab({ reload }) {
  const [everyone, recorded] = await Promise.all([get("roster/people"), get("invitations")]);
  const theirs = new Map(recorded.map((one) => [one.person_id, one]));
  const rank = ({ state }) => Object.keys(STATES).indexOf(state);
  const faceless = everyone
    .filter((person) => person.has_no_face)
    .map(({ id, name }) => ({ id, name, state: "no_consent", ...theirs.get(id) }))
    .toSorted((one, other) => rank(one) - rank(other));
  const draw = (one) =>
    row([named(one.name), " ", badge(...STATES[one.state])], progressOf(one), actions(one, reload));
  return card(
    "Enrolling at the door",
    recorded.some(({ state }) => state === "not_invited") &&
      button("Invite all who consented", () => invite("all who consented", null, reload), ".primary"),
    h("p.muted", {}, "An invited person is enrolled once one face has come with their badge on a few days."),
    rows(faceless, draw, "Everyone on the roster has a face.", { textOf: ({ name }) => name }),
  );
}

const progressOf = (one) =>
  [
    one.ends_at && `${one.days_seen} of ${counted(one.days_needed, "day")}, until ${day(one.ends_at)}`,
    one.consent && !one.has_badge && "has no badge",
    one.days_lost > 0 && "other faces came with the badge",
    one.setback && `last time, ${one.explanation}`,
  ]
    .filter(Boolean)
    .join(" · ");

function actions(one, reload) {
  const path = `invitations/${one.id}`;
  const record = () =>
    ask(["The consent of ", namedPerson(one)], consentFields(), "Record", (values) =>
      call("PUT", `${path}/consent`, consentFrom(values)).then(reload),
    );
  const remove = (label, leaf) =>
    button(
      label,
      () =>
        askToConfirm(
          [`${label} of `, namedPerson(one), "?"],
          h("p", {}, "Any faces kept so far are deleted."),
          label,
          () => call("DELETE", path + leaf).then(reload),
        ),
      ".cautious",
    );
  return [
    ["no_consent", "consent_expired"].includes(one.state) && button("Record consent", record),
    one.state === "not_invited" && button("Invite", () => invite(namedPerson(one), [one.id], reload)),
    one.visits?.length > 0 && button("See the faces", () => review(one, reload)),
    one.ends_at ? remove("End the invitation", "") : one.consent && remove("Withdraw the consent", "/consent"),
  ];
}

function invite(whom, person_ids, reload) {
  const last = { value: daysAfter(today(), 30), min: today(), max: daysAfter(today(), 365) };
  const fields = [
    field("Until", h("input", { name: "until", type: "date", required: true, ...last })),
    field(
      "Days",
      h("input", { name: "days", type: "number", required: true, value: 3, min: 1, max: 20 }),
      "Whoever has the badge on so many days, and its holder on none, is taken for them.",
    ),
    tick("Enrol no one without approval", { name: "approval" }),
  ];
  ask(["Invite ", whom], fields, "Invite", async ({ until, days, approval }) => {
    const terms = { ends_at: instant(`${until}T23:59:59`), days: Number(days), needs_approval: !!approval };
    const invited = await call("POST", "invitations", { person_ids, ...terms });
    notify(`Invited ${counted(invited.length, "person", "people")}.`);
    await reload();
  });
}

async function review(one, reload) {
  const faces = await get(`invitations/${one.id}/faces`);
  const pane = ({ portrait, seen_at, camera }) => {
    const view = viewer();
    view.still(portrait);
    return h("div", {}, view.element, h("small.muted", {}, `${when(seen_at)}, `, named(camera)));
  };
  const answer = (method, leaf, body) => async () => {
    await call(method, `invitations/${one.id}/${leaf}`, body);
    closeDialogs();
    await reload();
  };
  dialog(
    ["Is this ", namedPerson(one), "?"],
    h(
      "div.told",
      { tabindex: -1, autofocus: true }, // Or else Enter would delete them.
      h("div.panes.stills", {}, faces.map(pane)),
      h("p.muted", {}, "If the shapes do not tell you, ask them whether they had their badge at these times."),
    ),
    h(
      "div.actions",
      {},
      button("Delete these faces", answer("DELETE", "faces"), ".cautious"),
      one.state === "awaits_approval" &&
        button("Approve", answer("POST", "approval", { visit_id: faces[0]?.visit_id }), ".primary"),
    ),
  );
}
