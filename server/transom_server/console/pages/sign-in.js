import { call, keepToken } from "../api.js";
import { h } from "../dom.js";
import { field, form, tick } from "../parts/controls.js";
import { command } from "../parts/display.js";

export function signIn(onSignedIn) {
  document.title = "Sign in · Transom";
  const fields = [
    field(
      "Token",
      h("input", { name: "token", type: "password", required: true, autocomplete: "current-password" }),
    ),
    tick("Stay signed in on this device", { name: "lasting" }),
  ];
  async function submit(values) {
    const [token] = values.token.match(/transom_[\w-]+/) ?? [];
    if (!token) throw new Error("A token starts with transom_.");
    await call("GET", "server", undefined, { token });
    keepToken(token, { lasting: "lasting" in values });
    await onSignedIn();
  }
  return h(
    "main.sign-in",
    {},
    h(
      "div.card",
      {},
      h("h1.brand", {}, h("img", { src: "logo.svg", alt: "" }), "Transom"),
      form(fields, h("button.button.primary.wide", {}, "Sign in"), submit),
      h(
        "p.muted",
        {},
        "The server gave out a token when it first started. To make another, run this on its host:",
      ),
      command("transom tokens create NAME --admin"),
    ),
  );
}
