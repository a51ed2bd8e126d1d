// The site's time zone and its closed days.

import { query } from "../address.js";
import { call, get } from "../api.js";
import { h, named } from "../dom.js";
import { icon } from "../icons.js";
import { button, choice, field, form, tick } from "../parts/controls.js";
import { ask, askToConfirm } from "../parts/dialogs.js";
import { notify } from "../parts/display.js";
import { card, row, rows } from "../parts/lists.js";
import { spelt, zone as offered } from "../times.js";
import { counted } from "../words.js";

const path = ({ day, last, door }) => `calendar/closed-days/${day}?${query({ last, door })}`;

export async function calendarTab({ admin, reload }) {
  const [{ time_zone, warning, closed_days }, doors] = await Promise.all([get("calendar"), get("doors")]);
  const zones = [...new Set([offered, "UTC", ...Intl.supportedValuesOf("timeZone")])].sort();
  const zone = field(
    "The site's time zone",
    choice(
      "time_zone",
      zones.map((name) => [name, name.replaceAll("_", " ")]),
      offered,
    ),
    time_zone
      ? "All hours, and the times shown here, follow its wall clock, through daylight saving."
      : "Not set yet, which hours and closed days need. This is your browser's.",
  );
  async function save(values) {
    await call("PATCH", "calendar", values);
    notify("The time zone is saved.");
    await reload();
  }

  const places = doors.map(({ name }) => [name, name]);
  const at = () => field("At", choice("door", [["", "Every door"], ...places]));
  const fields = () => [
    field("Day", h("input", { type: "date", name: "day", required: true, max: "9999-12-31" })),
    field("Until", h("input", { type: "date", name: "last", max: "9999-12-31" }), "For a range. It counts too."),
    at(),
  ];
  const close = () =>
    ask("Add a closed day", fields(), "Add", (values) => call("PUT", path(values)).then(reload));
  const reopen = (closed) =>
    askToConfirm(`Reopen ${spelt(closed.day)}?`, h("p", {}, "All rules hold on it again."), "Reopen", () =>
      call("DELETE", path(closed)).then(reload),
    );
  const draw = (closed) =>
    row(
      spelt(closed.day, "full"),
      named(closed.door ?? "Every door"),
      admin && button("Reopen", () => reopen(closed)),
    );
  return [
    card(
      "Time zone",
      null,
      warning && h("p.caution", {}, `${warning}.`),
      form(h("fieldset", { disabled: !admin }, zone), admin && h("button.button", {}, "Save"), save),
    ),
    card(
      "Closed days",
      admin &&
        time_zone && [
          button("Import holidays", () => importHolidays(at(), reload)),
          button([icon("plus"), "Add a closed day"], close, ".primary"),
        ],
      h("p.muted", {}, "Rules with hours do not hold on these days, unless they say so."),
      rows(closed_days.toReversed(), draw, "None."),
    ),
  ];
}

function importHolidays(at, reload) {
  const file = h("input", { type: "file", name: "file", accept: ".ics,.ical", required: true });
  const hint = "An .ics file, as Google, Outlook or Apple exports one.";
  ask("Import holidays", [field("Calendar", file, hint), at], "Check", async (values) => {
    const checked = new Blob([await values.file.arrayBuffer()], { type: "text/calendar" }); // The file may change.
    const send = (options) =>
      call("POST", `calendar/holidays?${new URLSearchParams([...query({ door: values.door }), ...options])}`, checked);
    const { holidays, left_out, until } = await send([["dry_run", true]]);
    const ticks = [...Map.groupBy(holidays, ({ name }) => name)].map(([name, [{ first, last }, ...later]]) => {
      const days = [first, ...(last > first ? [last] : [])].map((one) => spelt(one)).join(" to ");
      const more = later.length > 0 && `, and ${counted(later.length, "more time")}`;
      return tick([named(name), " ", h("small.muted", {}, days, more)], { value: name, checked: true });
    });
    const preview = [
      h("p.muted", {}, `Days after ${spelt(until)} are not read.`),
      h("div.ticks", {}, ticks),
      left_out.length > 0 && h("p.caution", {}, h("strong", {}, "Left out: "), named(left_out.join("; "))),
    ];
    ask("These days would be closed", preview, "Import", () =>
      send(ticks.flatMap(({ control }) => (control.checked ? [] : [["skip", control.value]]))).then(reload),
    );
  });
}
