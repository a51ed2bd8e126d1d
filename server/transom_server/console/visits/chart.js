// How the evidence for the best match grew, frame by frame and expert by expert, against the threshold.

import { h, svg } from "../dom.js";

const HEIGHT = 250;
const MARGIN = { left: 36, right: 14, top: 14, bottom: 26 };
const DOTS_UP_TO = 40;

export function evidenceChart({ trail, threshold }) {
  const atWork = (step) => Object.keys(step.evidence).filter((name) => step.evidence[name] !== 0);
  const experts = [...new Set(trail.flatMap(atWork))];
  const lines = experts.map((name, at) => ({
    name,
    kind: `expert-${at % 4}`,
    values: trail.map((step) => step.evidence[name] ?? 0),
  }));
  if (experts.length > 1) {
    const values = trail.map((step) => Object.values(step.evidence).reduce((sum, value) => sum + value, 0));
    lines.push({ name: "total", kind: "total", values });
  }
  const times = trail.map((step) => step.time_s);
  const canvas = h("div.canvas");
  // Drawn at its true width, so that its labels stay legible on a phone.
  new ResizeObserver(() => canvas.replaceChildren(plot(canvas.clientWidth, times, lines, threshold))).observe(
    canvas,
  );
  const keys = [...lines, { name: "threshold", kind: "threshold" }].map(({ name, kind }) =>
    h(`li.${kind}`, {}, name),
  );
  return h(
    "figure.chart",
    {},
    h("figcaption", {}, h("h3", {}, "Evidence, frame by frame"), h("ul.legend", {}, keys)),
    canvas,
    h(
      "small.muted",
      {},
      "Above zero, the face is more likely the best match's than a stranger's: each 2.3 is ten times as likely.",
    ),
    h("details", {}, h("summary", {}, "As a table"), table(times, lines)),
  );
}

function plot(width, times, lines, threshold) {
  const values = [0, threshold + 1, ...lines.flatMap((line) => line.values)];
  const levels = ticks(Math.min(...values), Math.max(...values), 5);
  const moments = ticks(times[0], Math.max(times.at(-1), times[0] + 0.1), width < 420 ? 3 : 6);
  const x = scale(moments, MARGIN.left, width - MARGIN.right);
  const y = scale(levels, HEIGHT - MARGIN.bottom, MARGIN.top);
  const across = (level, kind) =>
    svg("path", { class: kind, d: `M${MARGIN.left} ${y(level)}H${width - MARGIN.right}` });
  const curve = ({ kind, values }) =>
    svg(
      "g",
      { class: `curve ${kind}` },
      svg("polyline", { points: values.map((value, at) => `${x(times[at])},${y(value)}`).join(" ") }),
      times.length <= DOTS_UP_TO &&
        values.map((value, at) => svg("circle", { cx: x(times[at]), cy: y(value), r: 3.5 })),
    );
  const summary = `The evidence ended at ${lines.at(-1).values.at(-1).toFixed(1)}; a name needs ${threshold.toFixed(1)}.`;
  return svg(
    "svg",
    { width, height: HEIGHT, role: "img", "aria-label": summary },
    svg("path", {
      class: "enough",
      d: `M${MARGIN.left} ${MARGIN.top}H${width - MARGIN.right}V${y(threshold)}H${MARGIN.left}z`,
    }),
    levels.map((level) => [
      across(level, level ? "rule" : "zero"),
      svg("text", { x: MARGIN.left - 8, y: y(level) + 4, "text-anchor": "end" }, level),
    ]),
    moments.map((moment) =>
      svg(
        "text",
        { x: x(moment), y: HEIGHT - 6, "text-anchor": moment === moments.at(-1) ? "end" : "middle" },
        `${moment} s`,
      ),
    ),
    across(threshold, "threshold"),
    lines.map(curve),
  );
}

/** About `count` round numbers that span a range. */
function ticks(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, at) =>
    Number(((first + at) * step).toPrecision(6)),
  );
}

const scale = (marks, from, to) => (value) =>
  from + ((value - marks[0]) / (marks.at(-1) - marks[0])) * (to - from);

const table = (times, lines) =>
  h(
    "table",
    {},
    h(
      "tr",
      {},
      h("th", { scope: "col" }, "seconds"),
      lines.map(({ name }) => h("th", { scope: "col" }, name)),
    ),
    times.map((time, at) =>
      h(
        "tr",
        {},
        h("td", {}, time.toFixed(2)),
        lines.map(({ values }) => h("td", {}, values[at].toFixed(1))),
      ),
    ),
  );
