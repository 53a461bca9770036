import { div, html, remark, span, svg } from "./dom.js";
import { bar, format, isBroken, isPositive, logScale, nearest, polyline } from "./scales.js";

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
  const [first, last] = [steps[0], steps.at(-1)];
  const unit = 10 ** Math.max(0, Math.floor(Math.log10((last - first) / 4)));
  const every = unit * [1, 2, 5, 10].find((factor) => (last - first) / (unit * factor) <= 5);
  const labelled = [first];
  for (let step = every * Math.ceil(first / every + 0.4); step <= last; step += every) labelled.push(step);
  const at = (tag, step, ...children) => html(tag, { style: `left:${100 * stepShare(steps, step + 0.5)}%` }, ...children);
  return div("axis ticks", steps.map((step) => at("i", step)), labelled.map((step) => at("span", step, String(step))));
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
      span("name", html("bdi", {}, layer.name)), bar(norm, scale), span("value", words));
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

function lossChart({ lossSteps, losses }, firstBadStep, step) {
  const finite = losses.filter((loss) => typeof loss === "number");
  const heading = html("b", {}, "Loss");
  if (losses.length < 2 || !finite.length) return div("caption", heading, ` ${format(losses.at(-1))} at step ${lossSteps.at(-1)}`);
  const [low, high] = [Math.min(...finite), Math.max(...finite)];
  const isLog = low > 0 && high / low > 100;
  const height = isLog ? Math.log : (loss) => loss;
  const range = height(high) - height(low);
  const [first, last] = [lossSteps[0], lossSteps.at(-1)];
  const across = (each) => Math.min(1, Math.max(0, (each - first) / (last - first || 1)));
  const up = (loss) => (range ? (height(loss) - height(low)) / range : 0.5);
  const points = losses.map((loss, i) => typeof loss === "number" && [100 * across(lossSteps[i]), 96 - 92 * up(loss)]);
  const broken = losses.findIndex(isBroken);
  const course = `from ${format(losses[0])} to ${format(losses.at(-1))}`;
  const tick = format(low) === format(high) ? String : format;
  return div("loss",
    div("caption", heading, ` ${course}`, broken >= 0 && `; first ${format(losses[broken])} at step ${lossSteps[broken]}`, isLog && ", log scale"),
    axis(tick(high), tick(low)),
    div("plot",
      svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": `Loss ${course}` },
        svg("path", { d: polyline(points) })),
      firstBadStep != null && marker(across(firstBadStep), "bad", `first bad step: ${firstBadStep}`),
      step && marker(across(step), "picked")),
    axis(`step ${first}`, String(last)));
}

export function flowView({ data: { flow, firstBadStep }, step }) {
  const measured = flow.layers.some((layer) => [layer.norm, ...layer.history].some((norm) => norm != null));
  return {
    element: div("flow",
      measured ? layerChart(flow, firstBadStep, step) : remark("No gradient was measured."),
      measured && flow.layersPerRow > 1 && remark(`Each row combines ${flow.layersPerRow} neighbouring layers.`),
      flow.losses.length && lossChart(flow, firstBadStep, step),
      measured && flow.steps.length > 1 && remark("Steps count from 1. Each tick under the heat map is a step in which the gradients were measured.")),
  };
}
