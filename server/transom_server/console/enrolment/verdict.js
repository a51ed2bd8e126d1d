// What the server makes of the face being enrolled: how well it matches, and why it would be refused.

import { h, named, namedPerson, say, show } from "../dom.js";
import { button } from "../parts/controls.js";
import { askToConfirm } from "../parts/dialogs.js";
import { confirmMerge } from "../people/merging.js";
import { figure, sentence } from "../words.js";

/** The evidence that this is the person being checked. The threshold is the middle of the bar. */
export function matchMeter() {
  const [bar, figures, advice] = [h("div.fill"), h("strong"), h("p", { "aria-live": "polite" })];
  const element = h(
    "div.match",
    { role: "group", "aria-label": "Evidence" },
    figures,
    h("div.bar", {}, bar),
    advice,
  );
  function update(match) {
    element.hidden = !match;
    if (!match) return;
    const evidence = match.evidence === null ? "Too little evidence" : `Evidence ${figure(match.evidence)}`;
    say(figures, `${evidence}; a name needs ${figure(match.threshold)}`);
    say(advice, sentence(match.advice));
    element.dataset.recognized = match.recognized;
    bar.style.width = `${Math.min(100, Math.max(2, (50 * match.evidence) / match.threshold))}%`;
  }
  return { element, update };
}

/**
 * `answer()` is what to send with the save, or null while an objection stands. While `checking` someone, the
 * operator is there to watch, and may well have picked the wrong face, so vouching is not on offer.
 */
export function objectionPanel(person, checking, admin) {
  const element = h("div.objection.caution", { role: "alert", hidden: true });
  let standing = null;
  let answer = {};

  function overrule(reply, ...outcome) {
    answer = reply;
    show(element, h("p", {}, outcome));
  }

  function vouch() {
    const asked = standing;
    const warning = h("p", {}, "Whoever is at the camera will open their doors. It goes on the audit.");
    askToConfirm(["Is this ", namedPerson(person), "?"], warning, "I vouch for them", async () => {
      if (asked === standing) overrule({ vouch: true }, "You vouch for them.");
    });
  }

  function choices({ kind, person_id: id, person: name }) {
    if (!admin) return h("small", {}, "Only an admin can overrule this.");
    if (kind === "not_their_face")
      return !checking && button(["I vouch that this is ", named(person.name)], vouch);
    if (kind !== "same_face") return null;
    const addTo = () => overrule({ person_id: id }, "The frames and the consent go to ", named(name), ".");
    const twins = "Confirmed as twins. A door that cannot tell them apart names neither.";
    return [
      person
        ? button("Merge them", () => confirmMerge(id, person.id))
        : button(["Merge into ", named(name)], addTo),
      button("They are twins", () => overrule({ twin: true }, twins)),
    ];
  }

  function update(objection) {
    const key = objection && `${objection.kind} ${objection.person_id}`;
    if (key === standing) return;
    [standing, answer, element.hidden] = [key, objection ? null : {}, !objection];
    if (!objection) return void show(element);
    show(element, h("p", {}, sentence(objection.detail)), h("div.actions", {}, choices(objection)));
    element.scrollIntoView({ block: "nearest" });
  }
  return { element, update, answer: () => answer };
}
