// Who may pass: one tab each for the doors' rules, groups, the roster with its badges, the calendar and the audit.

import { auditTab } from "../access/audit.js";
import { calendarTab } from "../access/calendar.js";
import { groupsTab } from "../access/groups.js";
import { rosterTab } from "../access/roster.js";
import { rulesTab } from "../access/rules.js";
import { link } from "../address.js";
import { h } from "../dom.js";
import { heading } from "../parts/display.js";
import { invitationsTab } from "../people/invitations.js";

const TABS = {
  rules: ["Rules", rulesTab],
  groups: ["Groups", groupsTab],
  roster: ["Roster", rosterTab],
  invitations: ["Invitations", invitationsTab],
  calendar: ["Calendar", calendarTab],
  audit: ["Audit", auditTab],
};

export async function access(context) {
  const rights = { audit: context.admin, invitations: context.enrols };
  const offered = Object.keys(TABS).filter((name) => rights[name] ?? true);
  const current = offered.find((name) => name === context.options.get("tab")) ?? "rules";
  const links = offered.map((tab) =>
    h("a", { href: link("access", { tab }), "aria-current": tab === current && "true" }, TABS[tab][0]),
  );
  return [
    heading("Access", "Who may pass which door, and when. Changes hold at once."),
    h("div.tabs", {}, links),
    h("div.access", {}, await TABS[current][1](context)),
  ];
}
