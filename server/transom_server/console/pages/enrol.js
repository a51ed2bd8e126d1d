// Enrols someone new, adds a look, or checks how well someone is recognised: at one of the cameras.

import { call, get, persist } from "../api.js";
import { allowing, pairFirst, pairedCameras } from "../cameras.js";
import { consentFields, consentFrom } from "../consent.js";
import { h, named, namedPerson, say, show } from "../dom.js";
import { pose } from "../enrolment/posing.js";
import { icon } from "../icons.js";
import { button, choice, field, form, nameInput } from "../parts/controls.js";
import { askToRename } from "../parts/dialogs.js";
import { empty, heading } from "../parts/display.js";
import { clock, day } from "../times.js";
import { counted } from "../words.js";

const STEPS = ["Face", "Poses", "Done"];

export async function enrol({ admin, enrols, signal, options, reload }) {
  const known = options.has("person")
    ? await get(`people/${encodeURIComponent(options.get("person"))}`, signal)
    : null;
  const person = known?.consent ? known : null; // Someone on the roster with no face yet is enrolled by name.
  const checking = Boolean(person) && options.has("check");
  const cameras = await pairedCameras(signal);
  const top = checking
    ? heading(
        ["Check ", named(person.name)],
        "See how well a door recognises them. Nothing is stored unless you add a look.",
      )
    : heading(
        person ? ["Add a look for ", named(person.name)] : "Enrol",
        "Nothing is stored until the last step.",
      );
  if (!enrols)
    return [top, empty("enrol", "This token cannot enrol", "Sign in as an enroller or an admin.")];
  if (!cameras.length) return [top, pairFirst("People are enrolled in front of one of the doors' cameras.")];

  const steps = [person ? (checking ? "Camera" : "Look") : "Consent", ...STEPS].map((step) =>
    h("li", {}, h("span", {}, step)),
  );
  const reach = (at) => steps.forEach((step, number) => (step.ariaCurrent = number === at ? "step" : null));
  const card = h("div.card.enrol");
  const details = form(
    [
      cameraField(cameras, options.get("camera")),
      !person && [
        known ? rosterName(known, admin) : field("Name", nameInput("name", options.get("name"))),
        consentFields(),
      ],
      person &&
        !checking &&
        field("Look", nameInput("look"), "What is different, such as glasses or a beard."),
    ],
    h("button.button.primary", {}, "Start"),
    start,
  );
  let enrolled, rules;

  /** Someone else's erasure is no reason to break off an enrolment, but a message may name them. */
  function onErasure(event) {
    if (enrolled) return;
    event.preventDefault();
    for (const problem of [card, details].map((part) => part.querySelector(".problem"))) say(problem, "");
    if (known) get(`people/${known.id}`).catch((error) => error.status === 404 && reload());
  }
  addEventListener("erasure", onErasure, { signal });

  async function start(values) {
    const hereAndNow = `${values.camera.slice(0, 150)}, ${day(Date.now())} ${clock(Date.now())}`;
    const applicant = person
      ? { person_id: person.id, look: values.look ?? hereAndNow }
      : { name: values.name, ...consentFrom(values) };
    const progress = await call("POST", "enrolments", { camera: values.camera, ...applicant });
    const onStage = (stage) => reach(stage === "choosing" ? 1 : 2);
    try {
      enrolled = await pose(card, progress, { person, checking, admin, signal, onStage });
      rules = enrolled && (await persist(() => get(`people/${enrolled.person.id}/rules`, signal), signal));
    } finally {
      show(card, rules ? outcome(enrolled, admin ? cameras : [], rules, reload) : details);
      reach(enrolled ? 3 : 0);
      card.querySelector("h2, select").focus();
    }
  }

  reach(0);
  return [top, h("ol.stepper", { "aria-label": "Steps" }, steps), show(card, details)];
}

/** Under any other name than the roster's, they would get a second record. */
function rosterName(known, admin) {
  const input = Object.assign(nameInput("name", known.name), { readOnly: true });
  const correct = () =>
    askToRename(namedPerson({ id: known.id, name: input.value }), async (values) => {
      input.value = (await call("PATCH", `people/${known.id}`, values)).name;
    });
  return [
    field("Name", input, "As on the roster."),
    admin && h("div.actions", {}, button("Correct the name", correct)),
  ];
}

function cameraField(cameras, wanted) {
  const offered = cameras.map(({ name, connected }) => [name, connected ? name : `${name} (offline)`]);
  return field(
    "Camera",
    choice("camera", offered, wanted ?? cameras.find((camera) => camera.connected)?.name),
  );
}

function outcome({ person, look, same_face_as }, cameras, rules, reload) {
  const doors = new Map(cameras.map(({ door_id, door }) => [door_id, door]));
  const ruleAt = (id) => rules.find((rule) => rule.id === person.id && rule.door_id === id);
  const missing = look.missing_poses.length
    ? `Poses missing: ${look.missing_poses.join(", ")}.`
    : "All poses are covered.";
  return h(
    "div.enrolled",
    {},
    icon("check"),
    h(
      "h2",
      { tabindex: -1 },
      named(person.name),
      person.looks.length > 1 ? " has another look" : " is enrolled",
    ),
    h(
      "p.muted",
      {},
      `${counted(look.frames, "frame")} kept until ${day(person.consent.expires_at)}. ${missing}`,
    ),
    same_face_as.map((other) =>
      h("p.caution", {}, "A visit that also matches their twin ", named(other), " names neither."),
    ),
    h(
      "fieldset",
      { hidden: !doors.size },
      h("legend", {}, "Allow at"),
      h(
        "div.ticks",
        {},
        [...doors].map(([id, name]) => allowing(named(name), id, person, ruleAt(id))),
      ),
    ),
    h(
      "div.actions",
      {},
      button("Enrol someone else", () =>
        location.hash === "#/enrol" ? reload() : (location.hash = "#/enrol"),
      ),
      h("a.button.primary", { href: "#/doors" }, "Watch the doors"),
    ),
  );
}
