import { html, span } from "./dom.js";

// A reading is a number, "nan", "inf", or null where there was nothing to measure.
export const isBroken = (reading) => typeof reading === "string";
export const isPositive = (reading) => !isBroken(reading) && reading > 0;

export function format(reading) {
  if (reading == null) return "";
  if (isBroken(reading)) return reading === "nan" ? "NaN" : "Inf";
  const size = Math.abs(reading);
  return size && (size < 1e-3 || size >= 1e5) ? reading.toExponential(1) : String(+reading.toPrecision(3));
}

// Whole decades around the readings. `at` gives a reading's place from 0 to 1.
export function logScale(readings, fewestDecades = 2) {
  const logs = readings.filter(isPositive).map(Math.log10);
  const high = logs.length ? Math.ceil(logs.reduce((a, b) => Math.max(a, b))) : 0;
  const low = Math.floor(logs.reduce((a, b) => Math.min(a, b - 0.1), high - fewestDecades));
  return { low: `1e${low}`, high: `1e${high}`, at: (reading) => (Math.log10(reading) - low) / (high - low) };
}

export const bar = (reading, scale) =>
  span("bar", isPositive(reading) && html("i", { style: `width:${100 * scale.at(reading)}%` }));

// SVG path data through [x, y] points, broken where one is missing. A lone point shows as a dot.
export const polyline = (points) =>
  points.map((point, i) => (point ? (points[i - 1] ? `L${point}` : `M${point}h0`) : "")).join("");

// The first step, and up to five round ones after it.
export function roundSteps(first, last) {
  const unit = 10 ** Math.max(0, Math.floor(Math.log10((last - first) / 4)));
  const every = unit * [1, 2, 5, 10].find((factor) => (last - first) / (unit * factor) <= 5);
  const steps = [first];
  for (let step = every * Math.ceil(first / every + 0.4); step <= last; step += every) steps.push(step);
  return steps;
}

export const nearest = (steps, step) =>
  steps.reduce((best, each, i) => (Math.abs(each - step) < Math.abs(steps[best] - step) ? i : best), 0);
