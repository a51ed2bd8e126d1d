// Signs in, and shows the page that the address names: #/PAGE?OPTIONS.

import { address } from "./address.js";
import { Unreachable, dropToken, get, keepToken, pause, repeat, storedToken } from "./api.js";
import { h, named, say, show } from "./dom.js";
import { icon } from "./icons.js";
import { access } from "./pages/access.js";
import { doors } from "./pages/doors.js";
import { enrol } from "./pages/enrol.js";
import { events } from "./pages/events.js";
import { people } from "./pages/people.js";
import { signIn } from "./pages/sign-in.js";
import { tokens } from "./pages/tokens.js";
import { visits } from "./pages/visits.js";
import { button } from "./parts/controls.js";
import { closeDialogs, dropErased } from "./parts/dialogs.js";
import { empty, heading, redrawTimes } from "./parts/display.js";
import { rightsOf } from "./roles.js";
import { useZone } from "./times.js";

const PAGES = {
  doors: ["Doors", doors],
  enrol: ["Enrol", enrol, "enrols"],
  visits: ["Visits", visits],
  events: ["Events", events],
  people: ["People", people],
  access: ["Access", access],
  tokens: ["Tokens", tokens, "admin"],
};
const CHECK_EVERY_MS = 2000;
const SLOW_MS = 300;

const root = document.getElementById("console");
let leaving = new AbortController();
let server;

/** `inPlace` draws the same page anew, and leaves the reader where they were, in a dialog too. */
async function route({ inPlace = false } = {}) {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const top = inPlace ? scrollY : (history.state?.top ?? 0);
  if (!inPlace) closeDialogs();
  root.querySelector("main")?.toggleAttribute("inert", true); // It has stopped, but may still show.
  takeTokenFromAddress();
  if (!storedToken()) return show(root, signIn(route)).querySelector("input").focus();

  const { page: wanted, options } = address();
  const name = Object.hasOwn(PAGES, wanted) ? wanted : "doors";
  const [title, page] = PAGES[name];
  const frame = (...content) => signal.aborted || show(root, navigation(name), h("main", {}, content));
  const waiting = setTimeout(() => frame(heading(title, "Loading…")), SLOW_MS);
  let content, failure;
  try {
    const [state, { time_zone }] = await Promise.all([get("server", signal), get("calendar", signal)]);
    server = state;
    useZone(time_zone);
    content = await page({ server, ...rightsOf(server), signal, options, reload });
  } catch (error) {
    failure = error;
    const again = button("Try again", reload);
    content = [heading(title), empty(name, "This page could not be loaded", error.message, again)];
  }
  clearTimeout(waiting);
  if (signal.aborted) return;
  document.title = `${title} · Transom`;
  frame(banner(signal, failure instanceof Unreachable), content);
  root.querySelector("h1").focus({ preventScroll: true });
  scrollTo({ top });
}

const reload = () => route({ inPlace: true });

/** The demo's link carries its token after the #, which is sent to no server. */
function takeTokenFromAddress() {
  const [, token] = location.hash.match(/^#token=([\w-]+)$/) ?? [];
  if (!token) return;
  keepToken(token);
  history.replaceState(null, "", "#/doors");
}

function navigation(current) {
  const onclick = (event) => event.currentTarget.hash === location.hash && route();
  const rights = server ? rightsOf(server) : {};
  const offered = Object.entries(PAGES).filter(([, [, , right]]) => !right || rights[right]);
  const links = offered.map(([name, [title]]) =>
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

/**
 * Says when the server is out of reach, and tells the page with an "unreachable" event. It draws the page anew
 * if that never loaded, and after an erasure or an expiry, to drop the name.
 */
function banner(signal, neverLoaded) {
  const element = h("p.problem.banner", { role: "alert" });
  const departures = (state) => `${state.erasures} ${state.expired}`;
  let shown = server && departures(server);
  async function check() {
    redrawTimes();
    const now = await get("server", signal).catch((error) => {
      if (signal.aborted) return;
      say(element, `${error.message} What you see may be out of date.`);
      dispatchEvent(new Event("unreachable"));
    });
    if (!now || signal.aborted) return;
    say(element, "");
    if (neverLoaded) return reload();
    if (departures(now) === shown) return;
    await dropErased();
    shown = departures(now);
    if (dispatchEvent(new Event("erasure", { cancelable: true }))) reload();
  }
  pause(CHECK_EVERY_MS).then(() => repeat(check, CHECK_EVERY_MS, signal, { whileHidden: true }));
  return element;
}

function signOut() {
  if (leaving.signal.aborted || root.querySelector(".sign-in")) return;
  leaving.abort(); // While there is still a token to cancel an enrolment with.
  dropToken();
  server = null;
  route();
}

/** The second click of a double click would press the button again, or whatever has taken its place. */
function ignoreSecondClick(event) {
  if (event.detail < 2 || !event.target.closest(".button:not(.repeatable), .visits button")) return;
  event.preventDefault();
  event.stopPropagation();
}

history.scrollRestoration = "manual"; // The browser would scroll before the page has its content.
addEventListener("click", () => history.replaceState({ ...history.state, top: scrollY }, ""), true);
addEventListener("click", ignoreSecondClick, true);
// A page that can follow the new address by itself cancels the event.
addEventListener("hashchange", () => dispatchEvent(new Event("address", { cancelable: true })) && route());
addEventListener("refused", signOut);
route();
