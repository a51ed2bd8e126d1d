import { svg } from "./dom.js";

const PATHS = {
  doors: "M6 21V9a6 6 0 0 1 12 0v12M3 21h18M6 9h12M14.5 15v1",
  enrol:
    "M4 8V6a2 2 0 0 1 2-2h2M16 4h2a2 2 0 0 1 2 2v2M20 16v2a2 2 0 0 1-2 2h-2M8 20H6a2 2 0 0 1-2-2v-2M9 10v1M15 10v1M9.5 15q2.5 2 5 0",
  visits: "M4 4v16h16M8 15l3.5-4 3 2.5L20 7",
  people:
    "M3 20a6 6 0 0 1 12 0M9 11a3.5 3.5 0 1 0 0-7 3.5 3.5 0 0 0 0 7M16 4.5a3.5 3.5 0 0 1 0 6M18 15a6 6 0 0 1 3 5",
  access: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3M12 14.5v2",
  tokens: "M8 19a4 4 0 1 0 0-8 4 4 0 0 0 0 8M11 12l8-8M16 7l3 3M13.5 9.5l2 2",
  events: "M6 17v-6a6 6 0 0 1 12 0v6M4 17h16M10.5 20h3",
  head: "M12 14.5c2.6 0 4.5-2.6 4.5-5.7S14.7 3.5 12 3.5 7.5 5.7 7.5 8.8s1.9 5.7 4.5 5.7M4 21c.5-2.6 3.5-4 8-4s7.5 1.4 8 4",
  plus: "M12 5v14M5 12h14",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
};

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
