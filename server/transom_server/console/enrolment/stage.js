// What the operator sees of an enrolment in progress: the faces on offer, the prompts, and any doubt.

import { h, say } from "../dom.js";
import { button, complain } from "../parts/controls.js";
import { viewer } from "../viewer.js";
import { matchMeter, objectionPanel } from "./verdict.js";

export function stage(poses, { person, checking, admin }, { confirm, save, cancel }) {
  const prompt = h("h2", { tabindex: -1, "aria-live": "polite" });
  const [panes, clock] = [h("div.panes"), h("small.muted.grow")];
  const problem = h("p.problem", { role: "alert" });
  const bars = Object.fromEntries(poses.map((name) => [name, h("progress", { value: 0 })]));
  const [meter, objection] = [matchMeter(), objectionPanel(person, checking, admin)];
  const afresh =
    (act) =>
    (...what) => {
      say(problem, "");
      act(...what);
    };
  const finish = button(checking ? "Add as a look" : "Finish with these poses", afresh(save));
  const slots = [];

  function update(status) {
    const { offers, posing, covered, left_s } = status;
    say(prompt, status.prompt);
    say(clock, `${Math.floor(left_s / 60)}:${String(left_s % 60).padStart(2, "0")} left`);
    for (const name of poses) bars[name].value = covered[name];
    meter.update(checking ? status.match : null);
    objection.update(status.objection);
    finish.disabled = covered.front < 1 || !objection.answer();
    if (status.stage !== "complete") showFaces(offers.length ? offers : [posing], status.camera_trouble);
  }

  function showFaces(previews, trouble) {
    while (slots.length < previews.length) panes.append(slots[slots.push(slot(afresh(confirm))) - 1].element);
    while (slots.length > previews.length) slots.pop().element.remove();
    previews.forEach((preview, at) => slots[at].update(preview, trouble));
  }

  function wait(words) {
    say(prompt, words);
    finish.disabled = true;
  }

  function interrupt() {
    wait("The server does not answer. Trying again…");
    showFaces([null], true);
  }

  const element = h(
    "div.posing",
    {},
    [prompt, objection.element, meter.element, panes],
    h(
      "div.poses",
      {},
      poses.map((name) => h("label", {}, bars[name], name)),
    ),
    problem,
    h("div.actions", {}, clock, button(checking ? "Done" : "Cancel", cancel), finish),
  );
  return {
    element,
    update,
    interrupt,
    saving: () => wait("Saving…"),
    complain: (error) => complain(problem, error),
    answer: objection.answer,
  };
}

/** One pane, kept from frame to frame so that its button keeps the focus. */
function slot(confirm) {
  const view = viewer();
  let offer;
  const accept = button("This is them", () => confirm(offer), ".primary.wide");
  function update(preview, trouble) {
    const isNew = offer === undefined;
    offer = preview?.offer;
    accept.hidden = offer === undefined;
    if (isNew && !accept.hidden) accept.scrollIntoView({ block: "nearest" });
    if (preview) view.show(preview);
    else view.rest(trouble ? "No picture" : "Waiting for a face");
  }
  return { element: h("div", {}, view.element, accept), update };
}
