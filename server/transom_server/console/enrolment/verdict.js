// What the server makes of the face being enrolled: how well it matches, and why it would be refused.

import { h, named, say, show } from "../dom.js";
import { button } from "../parts/controls.js";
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

/** `answer()` is what to send with the save, or null while an objection stands. */
export function objectionPanel(person) {
  const element = h("div.objection.caution", { role: "alert", hidden: true });
  let standing = null;
  let answer = {};

  const overruling = (label, reply, ...outcome) =>
    button(label, () => {
      answer = reply;
      show(element, h("p", {}, outcome));
    });

  function choices({ kind, person_id: id, person: name }) {
    if (kind === "not_their_face")
      return overruling(
        ["I vouch that this is ", named(person.name)],
        { vouch: true },
        "You vouch for them. That goes on the audit.",
      );
    if (kind !== "same_face") return null;
    return [
      person
        ? button("Merge them", () => confirmMerge({ id, name }, person))
        : overruling(
            ["Merge into ", named(name)],
            { person_id: id },
            "These frames will be added to ",
            named(name),
            ".",
          ),
      overruling(
        "They are twins",
        { twin: true },
        "Confirmed as twins. A door that cannot tell them apart names neither.",
      ),
    ];
  }

  function update(objection) {
    const key = objection && `${objection.kind} ${objection.person_id}`;
    if (key === standing) return;
    [standing, answer, element.hidden] = [key, objection ? null : {}, !objection];
    if (!objection) return;
    show(element, h("p", {}, sentence(objection.detail)), h("div.actions", {}, choices(objection)));
    element.scrollIntoView({ block: "nearest" });
  }
  return { element, update, answer: () => answer };
}
