// Whether the rules let someone open a door at this moment.

import { link } from "../address.js";
import { get } from "../api.js";
import { h, named, namedPerson, show } from "../dom.js";
import { choice, field } from "../parts/controls.js";
import { tell } from "../parts/dialogs.js";
import { badge, notify } from "../parts/display.js";
import { row, rows } from "../parts/lists.js";
import { clock } from "../times.js";
import { MODES } from "../words.js";

const REFUSALS = {
  suspended: "Suspended",
  outside_days: "Outside their days",
  rule_outside_days: "Outside the rule's days",
  outside_hours: "Outside hours",
  closed_day: "Closed today",
  not_enrolled: "No face or pass",
  badge_needed: "No valid badge",
  pin_needed: "No PIN",
  lockdown: "Locked down",
  report_only: "The door only reports",
};

export const standingBadge = ({ allowed, access, with_pass }) =>
  allowed ? badge(with_pass ? "May open now, with no face" : "May open now", "good") : badge(REFUSALS[access] ?? "Refused", "warn");

export async function showWhoMayOpen(door) {
  const all = await get(`doors/${door.id}/access`);
  const { true: may = [], false: others = [] } = Object.groupBy(all, ({ allowed }) => allowed);
  const draw = ({ person: name, person_id: id, group, ...standing }) =>
    row(
      h("a", { href: link("access", { tab: "roster", person: id }) }, namedPerson({ id, name })),
      group && ["Through ", named(group)],
      standingBadge(standing),
    );
  tell(
    ["Who may open ", named(door.name)],
    h("p", {}, `At ${clock(Date.now())}: ${may.length} of the ${all.length} with a rule here.`),
    rows([...may, ...others], draw, "No one has a rule here.", { textOf: ({ person }) => person }),
  );
}

const LACKS = { badge: "No badge", face: "No face", pin: "No PIN" };

/** Whom the door would turn away, were it given another mode. */
export async function showLeftToEnrol(door) {
  const mode = choice(
    "mode",
    Object.entries(MODES).filter(([one]) => one !== "report_only"),
  );
  const list = h("div");
  const draw = ({ person: name, person_id: id, lacks }) =>
    row(
      h("a", { href: link("access", { tab: "roster", person: id }) }, namedPerson({ id, name })),
      null,
      lacks.map((one) => badge(LACKS[one], "warn")),
    );
  async function fill() {
    const asked = mode.value;
    const left = await get(`doors/${door.id}/left-to-enrol?mode=${asked}`);
    if (asked === mode.value)
      show(list, rows(left, draw, "Everyone with a rule here is ready.", { textOf: ({ person }) => person }));
  }
  mode.onchange = () => fill().catch((error) => notify(error.message));
  await fill();
  tell(["Left to enrol at ", named(door.name)], field("Before it asks for", mode), list);
}
