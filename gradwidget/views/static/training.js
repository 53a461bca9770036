import { button, div, html, remark, span, svg } from "./dom.js";
import { format, isBroken, nearest, polyline, roundSteps } from "./scales.js";

const COLOURS = ["#2b7de9", "#d9730d", "#1fa05a", "#a259d9", "#d6409f", "#12a5b8"];
// Lines differ in their dashes too, so that neither colour blindness nor an overlap hides one.
const DASHES = [null, "7 4", "2 4", "10 4 2 4"];
const FAR_ABOVE = 4; // times the highest loss: a line of chance up there would flatten the curve
const isNumber = (reading) => typeof reading === "number";

function verticalScale({ curves }) {
  const values = curves.flatMap((curve) => curve.values).filter(isNumber);
  const top = Math.max(...values);
  const chances = [...new Set(curves.map((curve) => curve.chance))].filter((chance) => chance && chance < FAR_ABOVE * top);
  const isRate = curves[0].kind === "rate";
  let [low, high] = [Math.min(...values, ...chances), Math.max(top, ...chances)];
  const peaks = curves.map((curve) => Math.max(...curve.values.filter(isNumber))).filter((peak) => peak > 0);
  const isLog = isRate ? high > 10 * Math.min(...peaks) : low > 0 && high / low > 100;
  if (isRate) low = isLog ? Math.min(...values.filter((value) => value > 0)) : 0;
  const height = isLog ? Math.log : (value) => value;
  const range = height(high) - height(low);
  const down = (value) => (range ? 96 - (92 * (height(value) - height(low))) / range : 50);
  const middle = isLog ? Math.sqrt(low) * Math.sqrt(high) : low / 2 + high / 2;
  return { down, isLog, chances, ticks: !values.length ? [] : range ? [high, middle, low] : [high] };
}

function course({ kind, steps, values }) {
  const broken = values.findIndex(isBroken);
  const [first, last] = [format(values[0]), format(values.at(-1))];
  const peak = format(Math.max(...values.filter(isNumber)));
  const rise = kind === "rate" && peak !== first && peak !== last ? ` up to ${peak}, and then` : "";
  const words = values.every((value) => value === values[0]) ? first : `from ${first}${rise} to ${last}`;
  return broken > 0 ? `${words}; first ${format(values[broken])} at step ${steps[broken]}` : words;
}

function plotView(plot, across, marks) {
  const { down, isLog, chances, ticks } = verticalScale(plot);
  const line = (d, i) => svg("path", { d, style: `stroke:${COLOURS[i % COLOURS.length]}`, "stroke-dasharray": DASHES[i % DASHES.length] });
  const points = ({ steps, values }) => values.map((value, i) => isNumber(value) && (value > 0 || !isLog) && [across(steps[i]), down(value)]);
  const readings = plot.curves.map((curve) => span("muted", course(curve)));
  const above = plot.curves.find((curve) => curve.chance && !chances.includes(curve.chance));
  const tick = new Set(ticks.map(format)).size < ticks.length ? (value) => String(+value.toPrecision(6)) : format;
  const cursor = html("div", { class: "marker", hidden: "" });
  const description = plot.curves.map((curve) => `${curve.name} ${course(curve)}`).join(", ");
  const element = div(`curves ${plot.curves[0].kind}`,
    div("legend", html("b", {}, plot.title),
      plot.curves.map((curve, i) => span("", svg("svg", { viewBox: "0 0 22 4", "aria-hidden": true }, line("M0,2h22", i)),
        (plot.curves.length > 1 || curve.name !== plot.title) && curve.name, readings[i])),
      above && span("muted", `Chance is ${format(above.chance)}, far above.`),
      isLog && span("muted", "log scale")),
    div("scale", ticks.map((value) => html("span", { style: `top:${down(value)}%` }, tick(value)))),
    div("plot",
      ticks.map((value) => html("div", { class: "level", style: `top:${down(value)}%` })),
      chances.map((chance) => html("div", { class: "level chance", style: `top:${down(chance)}%` }, span("", `chance ${format(chance)}`))),
      svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": description },
        plot.curves.map((curve, i) => line(polyline(points(curve)), i))),
      marks.map(({ step, severity }) => html("div", { class: `marker found gw-${severity}`, style: `left:${across(step)}%` })),
      cursor));
  const point = (step) => {
    cursor.hidden = step == null;
    cursor.style.left = `${across(step)}%`;
    plot.curves.forEach((curve, i) => {
      const at = nearest(curve.steps, step);
      readings[i].textContent = step == null ? course(curve) : `${format(curve.values[at])} at step ${curve.steps[at]}`;
    });
  };
  return { element, point };
}

export function trainingView({ data, show, step }) {
  const plots = data.training;
  if (!plots.length) return { element: remark("No loss was recorded.") };
  const marks = data.findings.map((finding, index) => ({ ...finding, index })).filter((finding) => finding.step);
  const last = Math.max(2, ...plots.flatMap(({ curves }) => curves.map((curve) => curve.steps.at(-1))), ...marks.map((mark) => mark.step));
  const across = (each) => (100 * (each - 1)) / (last - 1);
  const views = plots.map((plot) => plotView(plot, across, marks));
  const point = (at) => views.forEach((view) => view.point(at));
  const flag = ({ step: at, code, severity, index }) => {
    const label = `step ${at}: ${code}`;
    const side = across(at) > 50 ? `right:${100 - across(at)}%` : `left:${across(at)}%`;
    return div("flag", html("span", { class: `gw-${severity}${across(at) > 50 ? " late" : ""}`, style: side },
      data.views.includes("findings") ? button(label, () => show("findings", index)) : label));
  };
  const element = div("training",
    marks.map(flag),
    views.map((view) => view.element),
    div("axis ticks", roundSteps(1, last).map((at) => html("span", { style: `left:${across(at)}%` }, at > 1 ? String(at) : "step 1"))),
    remark("Point at a plot to read its values.", plots.some(({ curves }) => curves.some((curve) => curve.chance))
      && " Chance is the loss of an answer that ignores the input."));
  for (const area of element.querySelectorAll(".plot")) {
    area.addEventListener("pointermove", ({ clientX }) => {
      const { left, width } = area.getBoundingClientRect();
      point(Math.round(1 + ((clientX - left) / width) * (last - 1)));
    });
    area.addEventListener("pointerleave", () => point(step));
  }
  point(step);
  return { element };
}
