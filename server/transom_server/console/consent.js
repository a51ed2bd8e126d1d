// The fields that record a consent.

import { h } from "./dom.js";
import { field } from "./parts/controls.js";

function daysAhead(days) {
  const date = new Date();
  date.setDate(date.getDate() + days);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

export const consentFields = () => [
  field(
    "Consent",
    h("input", { name: "consent", required: true, maxlength: 2000, autocomplete: "off" }),
    "How they agreed, such as the reference of a signed form.",
  ),
  field(
    "Valid until",
    h("input", {
      name: "until",
      type: "date",
      required: true,
      value: daysAhead(365),
      min: daysAhead(0),
      max: "2199-12-31",
    }),
    "After this day they are no longer recognised, and are later erased, unless it is renewed.",
  ),
];

export const consentFrom = ({ consent, until }) => ({
  consent,
  expires_at: new Date(`${until}T23:59:59`).toISOString(),
});
