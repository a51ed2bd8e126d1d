// Makes one record of two that are the same person.

import { call } from "../api.js";
import { h, named } from "../dom.js";
import { askToConfirm } from "../parts/dialogs.js";
import { notify } from "../parts/display.js";
import { chosenFrom, picker } from "../parts/lists.js";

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
  askToConfirm(title, explanation(kept), "Merge", () => merge(other.id, kept));
}

export function chooseMerge(kept, everyone, onMerged) {
  const others = everyone.filter(({ id }) => id !== kept.id);
  const fields = [picker("Their other record", others), explanation(kept)];
  askToConfirm(["Merge into ", named(kept.name)], fields, "Merge", async (values) =>
    merge(chosenFrom(others, values).id, kept).then(onMerged),
  );
}
