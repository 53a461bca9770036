import { div, html, remark, span, svg } from "./dom.js";
import { bar, format, isBroken, isPositive, logScale, nearest, polyline } from "./scales.js";

// Viridis, whose lightness alone tells the size.
const RAMP = ["#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"];
const LABELLED_ROWS = 26;
const HEAT_KEYS = { none: "None", zero: "zero", broken: "NaN or Inf" };

function rampColour(share) {
  const place = Math.min(0.999, share) * (RAMP.length - 1);
  const below = Math.floor(place);
  return `color-mix(in srgb, ${RAMP[below + 1]} ${Math.round(100 * (place - below))}%, ${RAMP[below]})`;
}

const heatKind = (norm) => (norm == null ? "none" : isBroken(norm) ? "broken" : norm ? null : "zero");
const axis = (...labels) => div("axis", labels.map((label) => span("", label)));
const marker = (share, name, label) =>
  html("div", { class: `marker ${name}${share > 0.5 ? " late" : ""}`, style: `left:${100 * share}%` }, span("", label));

function heatMap({ layers, steps }, scale, firstBadStep, column) {
  const heatCell = (layer, norm, step) => html("i", {
    class: heatKind(norm),
    style: isPositive(norm) ? `background:${rampColour(scale.at(norm))}` : null,
    title: `${layer.name}, step ${step}: ${format(norm) || "None"}`,
  });
  const bad = firstBadStep == null ? -1 : steps.findIndex((step) => step >= firstBadStep);
  return html("div", { class: "heat", role: "img", "aria-label": "Heat map of gradient norms, layers against steps" },
    layers.map((layer) => div("strip", layer.history.map((norm, i) => heatCell(layer, norm, steps[i])))),
    bad >= 0 && marker(bad / steps.length, "bad", `first bad step: ${firstBadStep}`),
    column != null && marker((column + 0.5) / steps.length, "picked"));
}

function stepAxis(steps) {
  const every = Math.ceil(steps.length / 6);
  return div("axis ticks", steps.map((step, i) => span("", i % every === 0 && String(step))));
}

function layerChart(flow, firstBadStep, step) {
  const { layers, steps } = flow;
  const column = step && steps.length ? nearest(steps, step) : null;
  const scale = logScale(layers.flatMap((layer) => [layer.norm, ...layer.history]));
  const every = Math.ceil(layers.length / LABELLED_ROWS);
  const normRow = (layer, i) => {
    const norm = column == null ? layer.norm : layer.history[column];
    const words = format(norm) || (layer.frozen ? "frozen" : "None");
    const kind = layer.frozen ? "frozen" : heatKind(norm);
    return html("div", { class: `layer ${kind ?? ""}`, title: `${layer.name}: ${words}` },
      span("name", i % every === 0 && html("bdi", {}, layer.name)), bar(norm, scale), span("value", i % every === 0 && words));
  };
  const kinds = new Set(layers.flatMap((layer) => layer.history.map(heatKind)).filter(Boolean));
  const rowHeight = every === 1 ? Math.min(26, Math.max(17, 200 / layers.length)) : Math.ceil(15 / every);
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
      flow.losses.length && lossChart(flow, firstBadStep, step)),
  };
}
