import { button, counted, div, html, prose, remark, searchBox, setChildren, span, svg } from "./dom.js";
import { bar, format, isBroken, isPositive, logScale, nearest, polyline } from "./scales.js";
import { branchesToOpen, moduleTree, visibleEntries } from "./tree.js";

// Drawing thousands of rows at once would make every click slow.
const PAGE = 60;
const OPEN_ROWS = 36;
const LONG_PREFIX = 16;
const HUGE = 1e6; // as in formatting.py
const NARROW = 760;
// The sign and word for each status, the worst last.
const STATUSES = { ok: "✓ ok", frozen: "– frozen", huge: "! huge", zero: "○ zero", none: "∅ None", "non-finite": "! NaN/Inf" };
const sortable = (reading) => (isBroken(reading) ? Infinity : reading);
// Each heading, with what it sorts by.
const COLUMNS = {
  Name: (row) => row.name,
  Shape: (row) => row.shape.split("×").reduce((size, each) => size * (each === "scalar" ? 1 : each), 1),
  Status: (row) => Object.keys(STATUSES).indexOf(row.status),
  "Gradient norm": (row) => sortable(row.norm),
  Steps: null,
  Zeros: (row) => row.zeros,
  "Weight norm": (row) => sortable(row.weight),
  "Update / weight": (row) => sortable(row.update),
  "Dtype, device": (row) => `${row.dtype} ${row.device}`,
  Optimizer: (row) => row.optimizer,
  Weights: (row) => row.origin,
};
const ABOUT_NORMS = "Norms are taken right after backward, before any clipping, and without a GradScaler's factor.";
// For the columns that are measured in some steps only: the step that a row's number is from.
const STEP_OF = {
  "Gradient norm": (row) => row.norm != null && row.step,
  Zeros: (row) => row.zeros != null && (row.status === "zero" ? row.step : row.detailStep),
  "Update / weight": (row) => row.update != null && row.detailStep,
};
const FIGURES = ["Zeros", "Weight norm", "Update / weight"];
const collator = new Intl.Collator("en", { numeric: true });
const isCalled = (row, word) => [row.name, ...row.otherNames].join(" ").toLowerCase().includes(word) || STATUSES[row.status].toLowerCase().split(" ").concat(row.status === "non-finite" ? ["nan", "inf"] : []).includes(word);
const cell = (name, ...children) => html("td", { class: name }, ...children);

function sorted(rows, { column, direction }) {
  const keyed = rows.map((row) => [COLUMNS[column](row), row]);
  // A missing gradient is the thing to see, so it leads in either direction.
  const leads = (row) => column === "Gradient norm" && row.status === "none";
  keyed.sort(([a, first], [b, second]) => {
    if (leads(first) || leads(second)) return leads(second) - leads(first);
    if (a == null || b == null) return (a == null) - (b == null);
    return direction * (typeof a === "string" ? collator.compare(a, b) : (a > b) - (a < b));
  });
  return keyed.map(([, row]) => row);
}

function sparkline(history, steps) {
  if (history.length < 2) return null;
  const scale = logScale(history, 1);
  const x = (i) => 2 + (56 * (steps[i] - steps[0])) / (steps.at(-1) - steps[0]);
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
function rowAtStep(row, column, step) {
  if (!row.history.length) return row;
  const norm = row.history[column];
  const status = norm == null ? "none" : isBroken(norm) ? "non-finite" : norm >= HUGE ? "huge" : norm ? "ok" : "zero";
  return { ...row, norm, step, status, reason: status === row.status ? row.reason : "", zeros: null, weight: null, update: null };
}

function usualStep(rows, name) {
  const counts = new Map();
  for (const step of rows.map(STEP_OF[name]).filter(Boolean)) counts.set(step, (counts.get(step) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a)[0]?.[0];
}

// A column that is empty, or the same in every row, gives its room to the others.
function chooseColumns(rows) {
  const trainable = rows.filter((row) => row.status !== "frozen");
  const varies = (name) => new Set((name === "Optimizer" ? trainable : rows).map(COLUMNS[name])).size > 1;
  const isFilled = {
    Steps: rows.some((row) => row.history.length > 1),
    Zeros: rows.some((row) => row.zeros && row.status !== "zero"),
    "Weight norm": rows.some((row) => row.weight != null),
    "Update / weight": rows.some((row) => row.update != null),
    "Dtype, device": varies("Dtype, device"),
    Optimizer: varies("Optimizer"),
    Weights: rows.some((row) => row.origin),
  };
  const [{ dtype, device, optimizer }] = [...trainable, ...rows];
  const shared = [
    !varies("Dtype, device") && dtype && `Every tensor is ${dtype} on ${device}.`,
    !varies("Optimizer") && trainable.length && (optimizer ? `\`${optimizer}\` holds all that are trainable.` : "No optimizer holds them."),
  ];
  return [Object.keys(COLUMNS).filter((name) => isFilled[name] ?? true), shared.filter(Boolean).join(" ")];
}

export function parametersView({ data, memory, show, step }) {
  const { steps, omitted, summary, prefix } = data.table;
  if (!data.table.rows.length) return { element: remark("The code used no parameters.") };
  const column = step && steps.length && step !== steps.at(-1) ? nearest(steps, step) : null;
  const rows = column == null ? data.table.rows : data.table.rows.map((row) => rowAtStep(row, column, steps[column]));
  const scale = logScale(data.table.rows.flatMap((row) => (column == null ? row.norm : row.history)));
  const state = (memory.table ??= { filter: "", problemsOnly: false, sort: null, toggled: new Map() });
  const [columns, shared] = chooseColumns(rows);
  const usual = Object.fromEntries(Object.keys(STEP_OF).map((name) => [name, usualStep(rows, name)]));
  const when = (step) => `step ${step.toLocaleString("en")}`;
  const ownStep = (row, name) => STEP_OF[name](row) && STEP_OF[name](row) !== usual[name] && span("muted", ` (${when(STEP_OF[name](row))})`);
  let [limit, isNarrow] = [PAGE, false];

  const isLit = (row) => row.findings.includes(memory.finding);
  const isProblem = (row) =>
    !["ok", "frozen"].includes(row.status) || row.findings.some((index) => data.findings[index].severity !== "note");
  const head = html("tr");
  const body = html("tbody");
  const footer = div("toolbar");
  const tally = html("span", { class: "muted", role: "status" });
  const filter = searchBox("Filter by name or status", { value: state.filter, oninput: () => change({ filter: filter.value }) });
  const problems = html("input", { type: "checkbox", onchange: () => change({ problemsOnly: problems.checked }) });
  problems.checked = state.problemsOnly;

  function change(changes) {
    Object.assign(state, changes);
    state.toggled.clear();
    limit = PAGE;
    draw();
  }

  function statusFilter(status) {
    const count = rows.filter((row) => row.status === status).length;
    const word = STATUSES[status].slice(2);
    const toggle = () => change({ filter: (filter.value = filter.value === word ? "" : word) });
    return status !== "ok" && count && button(`${count.toLocaleString("en")} ${word}`, toggle, { title: "Show only these" });
  }

  function heading(name) {
    const direction = state.sort?.column === name ? state.sort.direction : 0;
    const cycle = () => change({ sort: direction < 0 ? null : { column: name, direction: direction ? -1 : 1 } });
    return html("th", { scope: "col", class: FIGURES.includes(name) ? "figure" : null, "aria-sort": { 1: "ascending", "-1": "descending" }[direction] },
      COLUMNS[name] ? button(name, cycle, { "data-key": name }) : name,
      steps.length > 1 && div("muted", usual[name] ? when(usual[name]) : name === "Weight norm" ? "at the end" : "\u00a0"));
  }

  function nameCell({ entry, depth, parent }, wrap) {
    const isInside = prefix || parent.length > LONG_PREFIX;
    const cut = [isInside && `${parent}.`, prefix].find((start) => start && entry.name.startsWith(start)) ?? "";
    // The prefix is hidden from the eye only: it is still read aloud, found and copied.
    const name = [cut && span("unseen", cut), entry.name.slice(cut.length)];
    const others = entry.otherNames?.map((other) => div("muted", `= ${other.startsWith(prefix) ? other.slice(prefix.length) : other}`));
    return html("th", { scope: "row", title: entry.name, style: `--depth:${depth}` }, wrap(name), others);
  }

  function branchRow(place, open) {
    const { key, rows: members } = place.entry;
    const troubled = members.filter(isProblem).length;
    const frozen = members.filter((row) => row.status === "frozen").length;
    const [kind, words] = troubled ? ["none", `! ${counted(troubled, "problem")}`]
      : frozen === members.length ? ["frozen", STATUSES.frozen]
      : ["ok", STATUSES.ok + (frozen ? `, ${frozen} frozen` : "")];
    const together = (read) => {
      const norms = members.map(read).filter((norm) => norm != null);
      return norms.find(isBroken) ?? (norms.length ? Math.hypot(...norms) : null);
    };
    const norm = together((row) => row.norm);
    const more = {
      Steps: () => norm != null && sparkline(steps.map((_, i) => together((row) => row.history[i])), steps),
      "Weight norm": () => format(together((row) => row.weight)),
    };
    const toggle = () => {
      state.toggled.set(key, !open);
      draw();
    };
    return html("tr", { class: `branch${!open && members.some(isLit) ? " lit" : ""}` },
      nameCell(place, (label) => button(label, toggle, { "aria-expanded": open, "data-key": `.${key}` })),
      cell("muted", !open && counted(members.length, "tensor")),
      cell(`status ${kind}`, !open && words),
      cell("norm", !open && norm != null && [bar(norm, scale), format(norm)]),
      columns.slice(4).map((name) => cell(FIGURES.includes(name) ? "figure" : "", !open && more[name]?.())));
  }

  function parameterRow(place) {
    const row = place.entry;
    const reason = row.reason && html("div", { class: "reason", tabindex: -1 }, prose(row.reason));
    const explained = row.findings.length && data.views.includes("findings");
    const explain = () => (explained ? show("findings", row.findings[0]) : reason.focus());
    const isBlamed = row.status === "ok" && isProblem(row);
    const status = isBlamed ? "! see finding" : STATUSES[row.status];
    const inline = !isNarrow && reason;
    const cells = {
      Name: nameCell(place, (label) => label),
      Shape: cell("", row.shape),
      Status: cell(`status ${isBlamed ? "none" : row.status}`, status !== STATUSES.ok && (reason || explained) ? button(status, explain) : status),
      "Gradient norm": cell("norm", (reason ? isPositive(row.norm) : row.norm != null) && [bar(row.norm, scale), format(row.norm), ownStep(row, "Gradient norm")], row.sharded && " (shard)", inline),
      Steps: cell("", sparkline(row.history, steps)),
      Zeros: cell("figure", percent(row.zeros), ownStep(row, "Zeros")),
      "Weight norm": cell("figure", format(row.weight)),
      "Update / weight": cell("figure", format(row.update), ownStep(row, "Update / weight")),
      "Dtype, device": cell("muted", `${row.dtype} ${row.device}`),
      Optimizer: cell(row.optimizer ? "" : "muted", row.optimizer ?? "none"),
      Weights: cell(row.origin === "fresh" ? "" : "muted", row.origin),
    };
    const blank = row.norm == null && !row.history.length ? columns.filter((name) => name === "Steps" || name === "Zeros") : [];
    cells["Gradient norm"].colSpan = 1 + blank.length;
    const lit = isLit(row) ? "lit" : "";
    const below = isNarrow && reason && html("tr", { class: `why ${lit}` }, html("td", { colspan: columns.length }, reason));
    return [html("tr", { class: lit }, columns.map((name) => !blank.includes(name) && cells[name])), below];
  }

  function draw() {
    const words = state.filter.toLowerCase().split(/\s+/).filter(Boolean);
    const matching = rows.filter(
      (row) => words.every((word) => isCalled(row, word)) && (!state.problemsOnly || isProblem(row)));
    const tree = state.sort ? sorted(matching, state.sort) : moduleTree(matching, prefix);
    const opened = branchesToOpen(tree, matching.some(isLit) ? isLit : isProblem, OPEN_ROWS);
    const isOpen = ({ key }) => state.toggled.get(key) ?? (words.length > 0 || state.problemsOnly || opened.has(key));
    const places = visibleEntries(tree, isOpen);
    const focused = head.getRootNode().activeElement?.dataset.key;
    setChildren(head, columns.map(heading));
    setChildren(body, places.filter((place, i) => i < limit || place.entry.isBase).map(
      (place) => (place.entry.children ? branchRow(place, isOpen(place.entry)) : parameterRow(place))));
    tally.textContent = (matching.length < rows.length ? `${matching.length.toLocaleString("en")} of ` : "")
      + counted(rows.length, "tensor");
    const showMore = () => {
      limit *= 2;
      draw();
    };
    setChildren(footer,
      places.length > limit && button(`Show more (${counted(places.length - limit, "row")} left)`, showMore, { "data-key": "+" }),
      span("muted", matching.length ? prose(`${ABOUT_NORMS} Bars: log scale, ${scale.low} to ${scale.high}. ${shared}`) : "No parameter matches."),
      omitted && span("muted", `${counted(omitted, "more parameter")} left out; those with a problem were listed first.`));
    // Redrawing must not throw a keyboard user back to the top of the page.
    if (focused) [...element.querySelectorAll("[data-key]")].find((each) => each.dataset.key === focused)?.focus();
  }

  const element = div("parameters",
    div("totals", html("b", {}, summary), prefix && span("muted", " The names begin with ", html("code", {}, prefix.slice(0, -1)), ".")),
    div("toolbar", filter, html("label", {}, problems, " problems only"), Object.keys(STATUSES).map(statusFilter), tally),
    html("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": "Parameter table" },
      html("table", {}, html("thead", {}, head), body)),
    footer);
  // In a narrow table a reason has a line of its own, where it is never out of sight.
  new ResizeObserver(([{ contentRect: { width } }]) => {
    if (!width || isNarrow === width < NARROW) return;
    isNarrow = !isNarrow;
    requestAnimationFrame(draw);
  }).observe(element);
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
