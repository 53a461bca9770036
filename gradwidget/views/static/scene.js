import { counted, div, html, span, svg } from "./dom.js";
import { format } from "./scales.js";

// The sign and the words for each way that a gradient can fare.
const FLOWS = {
  flows: ["✓", "gradient flows"],
  mixed: ["◐", "flows in part"],
  zero: ["0", "zero"],
  "non-finite": ["!", "NaN or Inf"],
  unreached: ["∅", "never arrives"],
  unmeasured: ["·", "not measured"],
};
// The tag and the meaning of each mark.
const MARKS = {
  cut: ["✂ cut", "no gradient passes back"],
  freed: ["⊘ freed", "its saved tensors are gone"],
  overwritten: ["✎ overwritten", "changed in place"],
};
const TAG_ADVANCE = 6.2;

export const isGroup = (box) => ["module", "repeat", "stretch"].includes(box.kind);

export function drawEdge(curve, flow, isCut) {
  const [fromX, fromY, tipX, tipY] = curve.slice(-4);
  const angle = fromX === tipX && fromY === tipY ? 90 : (Math.atan2(tipY - fromY, tipX - fromX) * 180) / Math.PI;
  const [cutX, cutY] = [(curve[0] + curve[2]) / 2, curve[1] + 6];
  return svg("g", { class: `edge ${flow}` },
    svg("path", { class: "wire", d: `M${curve.slice(0, 2)}C${curve.slice(2)}` }),
    svg("path", { class: "tip", d: "M0,0l-6,3v-6z", transform: `translate(${tipX} ${tipY}) rotate(${angle})` }),
    isCut && svg("path", { class: "slash", d: `M${cutX - 8},${cutY + 1}l16,-4m-16,8l16,-4` }));
}

function drawTags(tags, right) {
  return tags.map(([text, name]) => {
    const width = text.length * TAG_ADVANCE + 10;
    right -= width + 3;
    return svg("g", { class: `tag ${name}`, transform: `translate(${right} -9)` },
      svg("rect", { width, height: 14, rx: 7 }),
      svg("text", { x: width / 2, y: 10.5 }, text));
  });
}

export function drawBox(box, [x, y, width, height], { lit, troubled, ...attributes }) {
  const transform = `translate(${x - width / 2} ${y - height / 2})`;
  if (box.kind === "port") return svg("text", { class: "port", transform, x: width / 2, y: 13 }, box.title);
  const tags = box.marks.map((mark) => [MARKS[mark][0], "mark"]);
  if (troubled && !tags.length) tags.push(["problem", "mark"]);
  if (box.turns > 1) tags.unshift([`×${box.turns}`, "turns"]);
  const rx = ["parameter", "input"].includes(box.kind) ? 16 : 5;
  const label = [box.title, box.subtitle, FLOWS[box.flow][1], ...tags.map(([text]) => text), isGroup(box) && "opens"];
  return svg("g", {
    class: `box ${box.kind} ${box.flow}${lit ? " lit" : ""}${troubled ? " troubled" : ""}`, transform, tabindex: 0, role: "button",
    "aria-label": label.filter(Boolean).join(", "), ...attributes,
  },
    svg("rect", { class: "halo", x: -3, y: -3, width: width + 6, height: height + 6, rx: rx + 3 }),
    box.turns > 1 && svg("path", { class: "stack", d: `M5,${height + 3}H${width + 3}V5M9,${height + 6}H${width + 6}V9` }),
    svg("rect", { class: "body", width, height, rx }),
    svg("text", { class: "sign", x: 15, y: 22.5 }, troubled && box.flow === "flows" ? "!" : FLOWS[box.flow][0]),
    svg("text", { class: "title", x: 28, y: box.subtitle ? 15.5 : 22 }, box.title),
    svg("text", { class: "subtitle", x: 28, y: 29 }, box.subtitle),
    isGroup(box) && svg("path", { class: "opener", d: `M${width - 14},14l4,4l-4,4` }),
    drawTags(tags, width + 9));
}

export function describeBox(box, graph) {
  const [where, line] = graph.locations[box.location] ?? [];
  const group = isGroup(box);
  const spoils = box.flow === "non-finite" && box.norm != null;
  const facts = {
    Operation: box.op,
    Module: box.module,
    Contains: group && counted(box.size, "node") + (box.turns > 1 ? ` in ${box.turns} repeats` : ""),
    [group ? "Output" : "Shape"]: box.shape,
    Gradient: spoils ? "arrives finite, and leaves as NaN or Inf" : FLOWS[box.flow][1].replace("gradient ", ""),
    [group ? "Norm at output" : "Norm"]: format(box.norm),
    Saved: box.saved.join("\n"),
    Marked: box.marks.map((mark) => `${mark}: ${MARKS[mark][1]}`).join("\n"),
  };
  return [
    html("b", {}, box.name || box.title),
    html("dl", {}, Object.entries(facts).map(([name, fact]) => fact && [html("dt", {}, name), html("dd", {}, fact)])),
    where && [div("muted", where), html("code", { class: "source" }, line)],
    group && !box.opens.length && div("muted", "Its inside was left out to keep the report small."),
  ];
}

export function legend(graph) {
  const boxes = graph.scenes.flatMap((scene) => scene.boxes).filter((box) => box.kind !== "port");
  const flows = new Set(["flows", "zero", "non-finite", "unreached", ...boxes.map((box) => box.flow)]);
  const marks = new Set(boxes.flatMap((box) => box.marks));
  return div("legend",
    [...flows].map((flow) => span("", span(`swatch ${flow}`, FLOWS[flow][0]), FLOWS[flow][1])),
    [...marks].map((mark) => span("", span("pill", MARKS[mark][0]), MARKS[mark][1])));
}
