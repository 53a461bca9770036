import { counted, div, html, remark, span } from "./dom.js";
import { bar, format, isBroken, isPositive, logScale, nearest, roundSteps } from "./scales.js";

// Viridis, whose lightness alone tells the size.
const RAMP = ["#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"];
const HEAT_KEYS = { none: "None", zero: "zero", broken: "NaN or Inf" };

function rampColour(share) {
  const place = Math.min(0.999, share) * (RAMP.length - 1);
  const below = Math.floor(place);
  return `color-mix(in srgb, ${RAMP[below + 1]} ${Math.round(100 * (place - below))}%, ${RAMP[below]})`;
}

const heatKind = (norm) => (norm == null ? "none" : isBroken(norm) ? "broken" : norm ? null : "zero");
const stepShare = (steps, step) => (step - steps[0]) / (steps.at(-1) + 1 - steps[0]);
const axis = (...labels) => div("axis", labels.map((label) => span("", label)));
const marker = (share, name, label) =>
  html("div", { class: `marker ${name}${share > 0.5 ? " late" : ""}`, style: `left:${100 * share}%` }, span("", label));

// A measured step's cell lasts until the next one, and shades into it, so that the axis is true to the steps.
function heatMap({ layers, steps }, scale, firstBadStep, column) {
  const heatCell = ({ name, history }, i) => {
    const [norm, length] = [history[i], (steps[i + 1] ?? steps[i] + 1) - steps[i]];
    const ends = [norm, length > 1 && isPositive(history[i + 1]) ? history[i + 1] : norm];
    const colour = isPositive(norm) ? `background:linear-gradient(90deg,${ends.map((end) => rampColour(scale.at(end)))})` : "";
    return html("i", { class: heatKind(norm), style: `flex-grow:${length};${colour}`, title: `${name}, step ${steps[i]}: ${format(norm) || "None"}` });
  };
  return html("div", { class: "heat", role: "img", "aria-label": "Heat map of gradient norms, layers against steps" },
    layers.map((layer) => div("strip", layer.history.map((_, i) => heatCell(layer, i)))),
    firstBadStep != null && firstBadStep <= steps.at(-1)
      && marker(Math.max(0, stepShare(steps, firstBadStep)), "bad", `first bad step: ${firstBadStep}`),
    column != null && marker(stepShare(steps, steps[column] + 0.5), "picked"));
}

function stepAxis(steps) {
  const at = (tag, step, ...children) => html(tag, { style: `left:${100 * stepShare(steps, step + 0.5)}%` }, ...children);
  return div("axis ticks", steps.map((step) => at("i", step)), roundSteps(steps[0], steps.at(-1)).map((step) => at("span", step, String(step))));
}

function layerChart(flow, firstBadStep, step) {
  const { layers, steps } = flow;
  const column = step && steps.length ? nearest(steps, step) : null;
  const scale = logScale(layers.flatMap((layer) => [layer.norm, ...layer.history]));
  const normOf = (layer) => (column == null ? layer.norm : layer.history[column]);
  const largest = layers.length > 2 && Math.max(...layers.map(normOf).filter(isPositive));
  const normRow = (layer) => {
    const norm = normOf(layer);
    const words = format(norm) || (layer.frozen ? "frozen" : "None");
    const kind = layer.frozen ? "frozen" : heatKind(norm);
    return html("div", { class: `layer ${kind ?? ""}${norm === largest ? " largest" : ""}`, title: `${layer.name}: ${words}` },
      span("name", html("bdi", {}, layer.label)), bar(norm, scale), span("value", words));
  };
  const kinds = new Set(layers.flatMap((layer) => layer.history.map(heatKind)).filter(Boolean));
  const rowHeight = layers.length > 26 ? 14 : Math.min(26, Math.max(17, 200 / layers.length));
  return html("div", { class: "layers", style: `--row:${Math.round(rowHeight)}px` },
    div("norms",
      div("caption", html("b", {}, "Gradient norm by layer"), column == null ? " in forward order" : ` at step ${steps[column]}`),
      layers.map(normRow),
      div("layer", span(""), axis(scale.low, "log", scale.high))),
    steps.length > 1 && div("steps",
      div("caption", html("b", {}, "Layers against steps")),
      heatMap(flow, scale, firstBadStep, column),
      stepAxis(steps),
      div("legend",
        span("", scale.low, html("i", { class: "ramp", style: `background:linear-gradient(90deg,${RAMP})` }), scale.high),
        [...kinds].map((kind) => span("", html("i", { class: kind }), HEAT_KEYS[kind])))));
}

export function flowView({ data: { flow, firstBadStep }, step }) {
  const measured = flow.layers.some((layer) => [layer.norm, ...layer.history].some((norm) => norm != null));
  return {
    element: div("flow",
      measured ? layerChart(flow, firstBadStep, step) : remark("No gradient was measured."),
      measured && flow.prefix && remark("The names begin with ", html("code", {}, flow.prefix), "."),
      measured && flow.isMerged && remark("Each row combines the layers that it names."),
      flow.frozen && remark(`${counted(flow.frozen, "frozen tensor")} left out.`),
      measured && flow.steps.length > 1 && remark("Steps count from 1. Each tick under the heat map is a step in which the gradients were measured.")),
  };
}
