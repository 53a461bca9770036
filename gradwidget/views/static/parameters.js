import { button, counted, div, html, prose, remark, searchBox, setChildren, span, svg } from "./dom.js";
import { bar, format, isBroken, isPositive, logScale, nearest, polyline } from "./scales.js";
import { branchesToOpen, moduleTree, visibleEntries } from "./tree.js";

// Drawing thousands of rows at once would make every click slow.
const PAGE = 60;
const OPEN_ROWS = 22;
const LONG_PREFIX = 16;
// The sign and word for each status, the worst last.
const STATUSES = { ok: "✓ ok", frozen: "– frozen", zero: "○ zero", none: "∅ None", "non-finite": "! NaN/Inf" };
// Each heading, with what it sorts by.
const COLUMNS = {
  Name: (row) => row.name,
  Shape: (row) => row.shape.split("×").reduce((size, each) => size * (each === "scalar" ? 1 : each), 1),
  Status: (row) => Object.keys(STATUSES).indexOf(row.status),
  "Gradient norm": (row) => (isBroken(row.norm) ? Infinity : row.norm),
  Steps: null,
  Zeros: (row) => row.zeros,
  "Weight norm": (row) => (isBroken(row.weight) ? Infinity : row.weight),
  "Update / weight": (row) => (isBroken(row.update) ? Infinity : row.update),
  "Dtype, device": (row) => row.dtype + row.device,
  Optimizer: (row) => row.optimizer,
};
const collator = new Intl.Collator("en", { numeric: true });
const cell = (name, ...children) => html("td", { class: name }, ...children);

function sorted(rows, { column, direction }) {
  const keyed = rows.map((row) => [COLUMNS[column](row), row]);
  keyed.sort(([a], [b]) => {
    if (a == null || b == null) return (a == null) - (b == null);
    return direction * (typeof a === "string" ? collator.compare(a, b) : (a > b) - (a < b));
  });
  return keyed.map(([, row]) => row);
}

function sparkline(history) {
  if (history.length < 2) return null;
  const scale = logScale(history, 1);
  const x = (i) => 2 + (56 * i) / (history.length - 1);
  const y = (norm) => (isPositive(norm) ? 15 - 14 * scale.at(norm) : 15);
  const points = history.map((norm, i) => typeof norm === "number" && [x(i), y(norm)]);
  const broken = history.findIndex(isBroken);
  const label = `from ${format(history[0]) || "None"} to ${format(history.at(-1)) || "None"}`;
  return svg("svg", { class: "spark", viewBox: "0 0 60 16", role: "img", "aria-label": label },
    svg("title", {}, label),
    svg("path", { d: polyline(points) }),
    broken >= 0 && svg("path", { class: "broken", d: `M${x(broken) - 3},5l6,6m0,-6l-6,6` }));
}

function percent(share) {
  if (share == null) return "";
  return share > 0 && share < 0.01 ? "<1%" : `${Math.floor(100 * share + 1e-6)}%`;
}

// Only the norm has a history, so what was measured at the end alone is left blank.
function rowAtStep(row, column) {
  if (!row.history.length) return row;
  const norm = row.history[column];
  const status = norm == null ? "none" : isBroken(norm) ? "non-finite" : norm ? "ok" : "zero";
  return { ...row, norm, status, reason: status === row.status ? row.reason : "", zeros: null, weight: null, update: null };
}

export function parametersView({ data, memory, show, step }) {
  const { steps, omitted } = data.table;
  if (!data.table.rows.length) return { element: remark("The code used no parameters.") };
  const column = step && steps.length && step !== steps.at(-1) ? nearest(steps, step) : null;
  const rows = column == null ? data.table.rows : data.table.rows.map((row) => rowAtStep(row, column));
  const scale = logScale(data.table.rows.flatMap((row) => (column == null ? row.norm : row.history)));
  const state = (memory.table ??= { filter: "", problemsOnly: false, sort: null, toggled: new Map() });
  let limit = PAGE;

  const isLit = (row) => row.findings.includes(memory.finding);
  const isProblem = (row) =>
    !["ok", "frozen"].includes(row.status) || row.findings.some((index) => data.findings[index].severity !== "note");
  const head = html("tr");
  const body = html("tbody");
  const footer = div("toolbar");
  const tally = html("span", { class: "muted", role: "status" });
  const filter = searchBox("Filter by name", { value: state.filter, oninput: () => change({ filter: filter.value }) });
  const problems = html("input", { type: "checkbox", onchange: () => change({ problemsOnly: problems.checked }) });
  problems.checked = state.problemsOnly;

  function change(changes) {
    Object.assign(state, changes);
    state.toggled.clear();
    limit = PAGE;
    draw();
  }

  function heading(name) {
    const direction = state.sort?.column === name ? state.sort.direction : 0;
    const cycle = () => change({ sort: direction < 0 ? null : { column: name, direction: direction ? -1 : 1 } });
    return html("th", { scope: "col", "aria-sort": { 1: "ascending", "-1": "descending" }[direction] },
      COLUMNS[name] ? button(name, cycle, { "data-key": name }) : name);
  }

  function nameCell({ entry, depth, parent }, wrap) {
    const short = parent.length > LONG_PREFIX && entry.name.startsWith(`${parent}.`) ? entry.name.slice(parent.length) : entry.name;
    // The prefix is hidden from the eye only: it is still read aloud, found and copied.
    const name = [short !== entry.name && span("unseen", parent), short];
    return html("th", { scope: "row", title: entry.name, style: `--depth:${depth}` }, wrap(name));
  }

  function branchRow(place, open) {
    const { name, rows: members } = place.entry;
    const troubled = members.filter(isProblem).length;
    const norms = members.map((row) => row.norm).filter((norm) => norm != null);
    const norm = norms.find(isBroken) ?? (norms.length ? Math.hypot(...norms) : null);
    const toggle = () => {
      state.toggled.set(name, !open);
      draw();
    };
    return html("tr", { class: `branch${!open && members.some(isLit) ? " lit" : ""}` },
      nameCell(place, (label) => button(label, toggle, { "aria-expanded": open, "data-key": `.${name}` })),
      cell("muted", !open && counted(members.length, "tensor")),
      cell(troubled ? "status none" : "status ok", !open && (troubled ? `! ${counted(troubled, "problem")}` : "✓ ok")),
      cell("norm", !open && norm != null && [bar(norm, scale), format(norm)]),
      html("td", { colspan: 6 }));
  }

  function parameterRow(place) {
    const row = place.entry;
    const reason = row.reason && html("div", { class: "reason", tabindex: -1 }, prose(row.reason));
    const explained = row.findings.length && data.views.includes("findings");
    const explain = () => (explained ? show("findings", row.findings[0]) : reason.focus());
    const status = STATUSES[row.status];
    const measures = [
      cell("norm", (reason ? isPositive(row.norm) : row.norm != null) && [bar(row.norm, scale), format(row.norm)], row.sharded && " (shard)", reason),
      cell("", sparkline(row.history)),
      cell("figure", percent(row.zeros)),
    ];
    return html("tr", { class: isLit(row) ? "lit" : null },
      nameCell(place, (label) => label),
      cell("", row.shape),
      cell(`status ${row.status}`, row.status !== "ok" && (reason || explained) ? button(status, explain) : status),
      row.norm == null && !row.history.length ? html("td", { colspan: 3 }, reason) : measures,
      cell("figure", format(row.weight)),
      cell("figure", format(row.update)),
      cell("muted", `${row.dtype} ${row.device}`),
      cell(row.optimizer ? "" : "muted", row.optimizer ?? "none"));
  }

  function draw() {
    const words = state.filter.toLowerCase().split(/\s+/).filter(Boolean);
    const matching = rows.filter(
      (row) => words.every((word) => row.name.toLowerCase().includes(word)) && (!state.problemsOnly || isProblem(row)));
    const tree = state.sort ? sorted(matching, state.sort) : moduleTree(matching);
    const opened = branchesToOpen(tree, matching.some(isLit) ? isLit : isProblem, OPEN_ROWS);
    const isOpen = ({ name }) => state.toggled.get(name) ?? (words.length > 0 || state.problemsOnly || opened.has(name));
    const places = visibleEntries(tree, isOpen);
    const focused = head.getRootNode().activeElement?.dataset.key;
    setChildren(head, Object.keys(COLUMNS).map(heading));
    setChildren(body, places.slice(0, limit).map(
      (place) => (place.entry.children ? branchRow(place, isOpen(place.entry)) : parameterRow(place))));
    tally.textContent = (matching.length < rows.length ? `${matching.length.toLocaleString("en")} of ` : "")
      + counted(rows.length, "parameter") + (column == null ? "" : `, norms at step ${steps[column]}`);
    const showMore = () => {
      limit *= 2;
      draw();
    };
    setChildren(footer,
      places.length > limit && button(`Show more (${counted(places.length - limit, "row")} left)`, showMore, { "data-key": "+" }),
      span("muted", matching.length ? `Bars: log scale, ${scale.low} to ${scale.high}.` : "No parameter matches."),
      omitted && span("muted", `${counted(omitted, "more parameter")} left out; those with a problem were listed first.`));
    // Redrawing must not throw a keyboard user back to the top of the page.
    if (focused) [...element.querySelectorAll("[data-key]")].find((each) => each.dataset.key === focused)?.focus();
  }

  const element = div("parameters",
    div("toolbar", filter, html("label", {}, problems, " problems only"), tally),
    html("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": "Parameter table" },
      html("table", {}, html("thead", {}, head), body)),
    footer);
  return {
    element,
    shown: draw,
    reveal() {
      filter.value = "";
      problems.checked = false;
      change({ filter: "", problemsOnly: false, sort: null });
      // In a long flat list the first lit row may lie beyond the first page.
      while (!body.querySelector(".lit") && limit < rows.length) {
        limit *= 2;
        draw();
      }
      body.querySelector(".lit")?.scrollIntoView({ block: "nearest" });
    },
  };
}
