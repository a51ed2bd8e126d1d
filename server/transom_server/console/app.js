// Signs in, and shows the page that the address names: #/PAGE?OPTIONS.

import { dropToken, get, keepToken, repeat, storedToken } from "./api.js";
import { h, named, say, show } from "./dom.js";
import { icon } from "./icons.js";
import { doors } from "./pages/doors.js";
import { enrol } from "./pages/enrol.js";
import { people } from "./pages/people.js";
import { signIn } from "./pages/sign-in.js";
import { visits } from "./pages/visits.js";
import { button, empty, heading } from "./parts.js";

const PAGES = {
  doors: ["Doors", doors],
  enrol: ["Enrol", enrol],
  visits: ["Visits", visits],
  people: ["People", people],
};
const CHECK_EVERY_MS = 3000;

const root = document.getElementById("console");
let leaving = new AbortController();

async function route() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  for (const open of document.querySelectorAll("dialog")) open.close();
  takeTokenFromAddress();
  if (!storedToken()) return show(root, signIn(route)).querySelector("input").focus();

  const [wanted, query] = location.hash.slice(2).split("?");
  const name = Object.hasOwn(PAGES, wanted) ? wanted : "doors";
  const [title, page] = PAGES[name];
  let server, content;
  try {
    server = await get("server");
    const admin = server.role === "admin";
    content = await page({ server, admin, signal, options: new URLSearchParams(query), reload: route });
  } catch (error) {
    content = [
      heading(title),
      empty(name, "This page could not be loaded", error.message, button("Try again", route)),
    ];
  }
  if (signal.aborted) return;
  document.title = `${title} · Transom`;
  show(root, navigation(name, server), h("main", {}, banner(server, signal), content));
  root.querySelector("h1").focus();
}

/** The demo's link carries its token after the #, which is sent to no server. */
function takeTokenFromAddress() {
  const [, token] = location.hash.match(/^#token=([\w-]+)$/) ?? [];
  if (!token) return;
  keepToken(token);
  history.replaceState(null, "", "#/doors");
}

function navigation(current, server) {
  const onclick = (event) => event.currentTarget.hash === location.hash && route();
  const links = Object.entries(PAGES).map(([name, [title]]) =>
    h("a", { href: `#/${name}`, "aria-current": name === current && "page", onclick }, icon(name), title),
  );
  const role = server && h("span", {}, named(server.token), h("small.muted", {}, server.role));
  return h(
    "header.side",
    {},
    h("span.brand", {}, h("img", { src: "logo.svg", alt: "" }), "Transom"),
    h("nav", { "aria-label": "Pages" }, links),
    h(
      "div.account",
      {},
      role,
      h(
        "button.button.quiet",
        { "aria-label": "Sign out", title: "Sign out", onclick: signOut },
        icon("leave"),
      ),
    ),
  );
}

/** Says when the server is out of reach. After an erasure or an expiry it draws the page anew, to drop the name. */
function banner(server, signal) {
  const element = h("p.problem", { role: "alert" });
  const departures = (state) => `${state.erasures} ${state.suspended}`;
  let shown = server && departures(server);
  async function check() {
    const now = await get("server").catch((error) => {
      say(element, `${error.message} What you see may be out of date.`);
    });
    if (!now || signal.aborted) return;
    say(element, "");
    if (departures(now) === shown) return;
    shown = departures(now);
    if (dispatchEvent(new Event("erasure", { cancelable: true }))) route();
  }
  repeat(check, CHECK_EVERY_MS, signal, { whileHidden: true });
  return element;
}

function signOut() {
  if (leaving.signal.aborted || root.querySelector(".sign-in")) return;
  leaving.abort(); // While there is still a token to cancel an enrolment with.
  dropToken();
  route();
}

addEventListener("hashchange", route);
addEventListener("refused", signOut);
route();
