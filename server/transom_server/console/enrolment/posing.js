// Follows an enrolment at a camera until it is saved or cancelled, through any short cut of the network.

import { Unreachable, call, pause, persist } from "../api.js";
import { named, show } from "../dom.js";
import { notify } from "../parts/display.js";
import { stage } from "./stage.js";

const ASK_EVERY_MS = 150;
const ASK_AGAIN_MS = 400;
const ABANDONED_AFTER_MS = 60_000; // By then the server has ended it by itself.

/**
 * Resolves to what was enrolled, or to null if it was cancelled. However it ends, the camera is set free.
 * `person` is someone enrolled already. While `checking` them, nothing is saved until the operator asks.
 */
export async function pose(card, status, { person, checking, admin, signal, onStage }) {
  const path = `enrolments/${status.id}`;
  const over = new AbortController();
  const until = AbortSignal.any([signal, over.signal]);
  const request = (method, leaf, body) => call(method, path + leaf, body, { signal: until });
  const insist = (...what) => persist(() => request(...what), until, scene.interrupt, ASK_AGAIN_MS);
  const wishes = { offer: null, save: false };
  let [savesByItself, mayBeSaved, hasFailed, enrolled] = [!checking, false, false, null];
  let wasObjectedTo = false;

  const scene = stage(Object.keys(status.covered), { person, checking, admin }, {
    confirm: (offer) => (wishes.offer = offer),
    save: () => (wishes.save = true),
    cancel: () => over.abort(),
  });

  /** A refusal leaves the frames on the server, so the operator can answer it. */
  function refused(error) {
    if (until.aborted || error.status === 404) throw error;
    if (!(error instanceof Unreachable)) scene.complain(error);
  }

  async function save() {
    [mayBeSaved, savesByItself, wishes.save] = [true, false, false];
    scene.saving();
    enrolled = await insist("POST", "/finish", scene.answer()).catch(refused);
    mayBeSaved = false;
  }

  const leave = () => enrolled || abandon(path, mayBeSaved, checking || hasFailed || signal.aborted);
  if (until.aborted) leave();
  until.addEventListener("abort", leave);
  addEventListener("pagehide", () => over.abort(), { signal: until });
  show(card, scene.element).querySelector("h2").focus();
  try {
    while (!enrolled) {
      onStage(status.stage);
      scene.update(status);
      // An objection that goes away, as when the other person is erased, is not the operator's yes.
      if (wasObjectedTo && !status.objection) savesByItself = false;
      wasObjectedTo ||= Boolean(status.objection);
      const isDue = savesByItself && status.stage === "complete" && scene.answer();
      await (wishes.save || isDue ? save() : pause(ASK_EVERY_MS));
      if (wishes.offer !== null) await request("POST", "/confirm", { offer: wishes.offer }).catch(refused);
      wishes.offer = null;
      if (!enrolled) status = await insist("GET", "");
    }
    return enrolled;
  } catch (error) {
    if (until.aborted) return null;
    hasFailed = true;
    throw error;
  } finally {
    over.abort();
  }
}

/** A save that was under way may have won. Asking for it again tells, since an abandoned one is gone. */
async function abandon(path, mayBeSaved, quietly) {
  const patience = AbortSignal.timeout(ABANDONED_AFTER_MS);
  const insist = (method, leaf) =>
    persist(() => call(method, path + leaf, undefined, { keepalive: true }), patience);
  const say = () => quietly || notify("Cancelled. Nothing was stored.");
  if (!mayBeSaved) say();
  try {
    await insist("DELETE", "");
    if (mayBeSaved)
      notify("Too late to cancel: ", named((await insist("POST", "/finish")).person.name), " was saved.");
  } catch (error) {
    if (mayBeSaved && error.status === 404) say();
    else if (mayBeSaved) notify("The server did not say whether it was saved. Look under People.");
  }
}
