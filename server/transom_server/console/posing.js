// An enrolment in progress: the faces on offer, then the prompts.

import { call, get, pause } from "./api.js";
import { h, say, show } from "./dom.js";
import { button, notify } from "./parts.js";
import { viewer } from "./viewer.js";

const ASK_EVERY_MS = 150;

/** Resolves to what was enrolled, or to null if it was cancelled. However it ends, the camera is set free. */
export async function pose(card, progress, signal, onStage) {
  const path = `enrolments/${progress.id}`;
  let wish = null;
  const confirm = (offer) => call("POST", `${path}/confirm`, { offer });
  const scene = stage(Object.keys(progress.covered), confirm, (wanted) => (wish = wanted));
  const abandon = () => call("DELETE", path, undefined, { keepalive: true }).catch(console.warn);
  const over = new AbortController();
  signal.addEventListener("abort", abandon, { signal: over.signal });
  addEventListener("pagehide", abandon, { signal: over.signal });
  show(card, scene.element).querySelector("h2").focus();
  try {
    while (wish !== "cancel" && !signal.aborted) {
      onStage(progress.stage);
      scene.update(progress);
      if (wish === "finish" || progress.stage === "complete") return await call("POST", `${path}/finish`);
      await pause(ASK_EVERY_MS);
      if (!signal.aborted) progress = await get(path);
    }
    if (!signal.aborted) notify("Cancelled. Nothing was stored.");
    return null;
  } finally {
    over.abort();
    abandon();
  }
}

function stage(poses, confirm, wish) {
  const prompt = h("h2", { tabindex: -1, "aria-live": "polite" });
  const [panes, clock] = [h("div.panes"), h("small.muted.grow")];
  const bars = Object.fromEntries(poses.map((name) => [name, h("progress", { value: 0 })]));
  const finish = button("Finish with these poses", () => wish("finish"));
  const slots = [];

  function update({ stage, offers, posing, covered, left_s, prompt: words }) {
    say(prompt, words);
    say(clock, `${Math.floor(left_s / 60)}:${String(left_s % 60).padStart(2, "0")} left`);
    for (const name of poses) bars[name].value = covered[name];
    finish.disabled = covered.front < 1 || stage === "complete";
    if (stage === "complete") return;
    const previews = offers.length ? offers : [posing];
    while (slots.length < previews.length) panes.append(slots[slots.push(slot(confirm)) - 1].element);
    while (slots.length > previews.length) slots.pop().element.remove();
    previews.forEach((preview, at) => slots[at].update(preview));
  }

  const element = h(
    "div.posing",
    {},
    prompt,
    panes,
    h(
      "div.poses",
      {},
      poses.map((name) => h("label", {}, bars[name], name)),
    ),
    h(
      "div.actions",
      {},
      clock,
      button("Cancel", () => wish("cancel")),
      finish,
    ),
  );
  return { element, update };
}

/** One pane, kept from frame to frame so that its button keeps the focus. */
function slot(confirm) {
  const view = viewer();
  let offer;
  const accept = button("This is them", () => confirm(offer), ".primary.wide");
  function update(preview) {
    offer = preview?.offer;
    accept.hidden = offer === undefined;
    if (preview) view.show(preview);
    else view.rest("Waiting for a face");
  }
  return { element: h("div", {}, view.element, accept), update };
}
