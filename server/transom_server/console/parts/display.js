// The pieces that pages show.

import { h, named, say } from "../dom.js";
import { icon } from "../icons.js";
import { today, when } from "../times.js";
import { OUTCOMES } from "../words.js";

const NOTICE_MS = 6000;

export function notify(...words) {
  const notice = h("p", {}, words);
  document.getElementById("notices").append(notice);
  setTimeout(() => notice.remove(), NOTICE_MS);
}

export const heading = (title, subtitle, ...actions) =>
  h(
    "header.heading",
    {},
    h("div", {}, h("h1", { tabindex: -1 }, title), h("p.muted", {}, subtitle)),
    h("div.actions", {}, actions),
  );

export const empty = (symbol, title, advice, ...actions) =>
  h(
    "div.empty.card",
    {},
    icon(symbol),
    h("h2", {}, title),
    h("p.muted", {}, advice),
    h("div.actions", {}, actions),
  );

export const badge = (label, tone = "plain") => h(`span.badge.${tone}`, {}, label);

const NOT_REFUSED = {
  late: "Late",
  badge_needed: "No badge",
  pin_needed: "No PIN",
  cooldown: "Just granted",
  no_card: "No card",
  report_only: "Reported",
  passed_on: "Passed on",
};

export const outcomeBadge = (visit) =>
  h(
    "span.badges",
    {},
    visit.replayed && badge("Replay"),
    visit.misnamed && badge("Wrongly named", "warn"),
    visit.tailgating && badge("Tailgating", "bad"),
    answerBadge(visit),
  );

/** Green only for someone who may pass. */
function answerBadge(visit) {
  if (visit.granted) return badge("Granted", "good");
  if (visit.access in NOT_REFUSED) return badge(NOT_REFUSED[visit.access]);
  if (visit.allowed) return badge("Allowed", "good");
  if (visit.outcome === "recognized" || visit.badge) return badge("Refused", "bad");
  return badge(OUTCOMES[visit.outcome].label, OUTCOMES[visit.outcome].tone);
}

export const time = (moment) => h("time", { datetime: moment }, when(moment));

let drawnOn = today();

/** After midnight, the times that stood alone need their date. */
export function redrawTimes() {
  if (drawnOn === (drawnOn = today())) return;
  for (const element of document.querySelectorAll("time")) say(element, when(element.dateTime));
}

export const facts = (pairs) =>
  h(
    "dl.facts",
    {},
    Object.entries(pairs).map(([term, value]) => h("div", {}, h("dt", {}, term), h("dd", {}, value))),
  );

export const command = (text) => h("code.command", { tabindex: 0 }, text);

export function avatar(name) {
  const initials = (name.match(/(?<![\p{L}\p{M}])\p{L}/gu) ?? ["?"]).slice(0, 2).join("");
  return h("span.avatar", { "aria-hidden": "true" }, named(initials.toUpperCase()));
}
