import { commandLine } from "./command.js";
import { element, prose, shape } from "./dom.js";

/** A shape for each level, so that colour is not the only sign. */
const SIGNS = {
  good: "M7 12.5l3.5 3.5 6.5-7.5",
  busy: "M12 6.5v6l3.5 2",
  warning: "M12 6.5v6.5m0 4v.1",
  bad: "M8 8l8 8m0-8l-8 8",
};

function sign(level) {
  const parts = [shape("circle", { cx: 12, cy: 12, r: 12 }), shape("path", { d: SIGNS[level] })];
  return shape("svg", { class: "sign", viewBox: "0 0 24 24", role: "img", "aria-label": level }, parts);
}

export function verdictCard({ name, findings }, { chosen, isStale, hasChoice }) {
  const [verdict, ...others] = findings;
  const more = others.map(({ level, title, detail, command }, index) => {
    const isNew = findings.findIndex((one) => one.command === command) > index;
    const text = element("p", {}, element("strong", {}, `${title}. `), prose(detail));
    return element("div", { class: `finding ${level}` }, text, isNew && commandLine(command));
  });
  const choice = { type: "button", "data-policy": name, "aria-pressed": `${name === chosen}` };
  return element(
    "article",
    { class: `card verdict ${verdict.level}` },
    sign(isStale ? "warning" : verdict.level),
    element(
      "div",
      {},
      element("h2", {}, `${name}: `, element("span", {}, verdict.title, isStale && " (last known)")),
      element("p", {}, prose(verdict.detail)),
      commandLine(verdict.command),
      more,
    ),
    hasChoice && element("button", { ...choice, "aria-label": `Details of ${name}` }, "Details"),
  );
}
