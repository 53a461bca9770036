import { counted, div, html, prose, remark, span } from "./dom.js";

// The sign and the meaning of each thing that a term can do to a part.
const TERM_STATES = {
  trains: ["✓", "reached: the term's gradient arrives there"],
  unused: ["○", "not used: it arrives, and no update applies it"],
  cut: ["✂", "cut: the term depends on the part, and no gradient passes back; red where a finding blames it"],
  unconnected: ["·", "unconnected: the term does not depend on the part"],
};

function termRow({ name, where, source, cells }) {
  const termCell = ({ state, words, cut, blamed }) =>
    html("td", { class: `state ${state}${blamed ? " blamed" : ""}`, title: cut }, span("", html("span", { "aria-hidden": true }, `${TERM_STATES[state][0]}\u00a0`), words));
  return html("tr", {},
    html("th", { scope: "row", title: source }, html("code", {}, name), where && div("muted", where)),
    cells.map(termCell));
}

export function termsView({ data: { terms: { parts, losses, omitted } } }) {
  if (!losses.length || !parts.length) return { element: remark("No traced backward pass shows what its loss is made of.") };
  const heading = ({ name, optimizer }) => html("th", { scope: "col" },
    html("code", {}, name), div("muted", optimizer ? `stepped by ${optimizer}` : "no optimizer"));
  const group = ({ title, terms }) => html("tbody", {},
    html("tr", { class: "total" }, html("th", { scope: "rowgroup", colspan: parts.length + 1 }, prose(title))),
    terms.map(termRow));
  const used = new Set(losses.flatMap(({ terms }) => terms.flatMap(({ cells }) => cells.map(({ state }) => state))));
  return {
    element: div("terms",
      html("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": "Terms against parts" },
        html("table", {},
          html("thead", {}, html("tr", {}, html("th", { scope: "col" }, "Term"), parts.map(heading))),
          losses.map(group))),
      div("legend", Object.entries(TERM_STATES).map(
        ([state, [sign, meaning]]) => used.has(state) && span(state, span("swatch", sign), meaning))),
      omitted && remark(`${counted(omitted, "more part")} left out.`)),
  };
}
