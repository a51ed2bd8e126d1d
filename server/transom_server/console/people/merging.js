// Makes one record of two that are the same person.

import { call } from "../api.js";
import { h, named } from "../dom.js";
import { ask, choice, field, notify } from "../parts.js";

const explanation = (kept) =>
  h(
    "p",
    {},
    named(kept.name),
    " keeps their name, and gains the other's looks, visits, badges, groups and doors. The newer consent holds, and the other record is erased. This cannot be undone.",
  );

async function merge(otherId, kept) {
  await call("POST", `people/${kept.id}/merge`, { person_id: otherId });
  notify("Merged into ", named(kept.name), ".");
}

export function confirmMerge(other, kept) {
  const title = ["Merge ", named(other.name), " into ", named(kept.name), "?"];
  ask(title, explanation(kept), "Merge", () => merge(other.id, kept), ".danger");
}

export function chooseMerge(kept, everyone, onMerged) {
  const others = everyone.filter(({ id }) => id !== kept.id).map(({ id, name }) => [id, name]);
  const other = Object.assign(choice("other", [["", "Choose"], ...others]), { required: true });
  ask(
    ["Merge into ", named(kept.name)],
    [field("Their other record", other), explanation(kept)],
    "Merge",
    (values) => merge(values.other, kept).then(onMerged),
    ".danger",
  );
}
