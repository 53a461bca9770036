import { button, html, runsTheCell, setChildren } from "./dom.js";
import { findingsView } from "./findings.js";
import { flowView } from "./flow.js";
import { graphView } from "./graph.js";
import { parametersView } from "./parameters.js";
import { termsView } from "./terms.js";
import { trainingView } from "./training.js";

// A view gives its `element`, and may offer `shown()` and `reveal(finding)`.
const VIEWS = {
  findings: ["Findings", findingsView],
  training: ["Training", trainingView],
  parameters: ["Parameters", parametersView],
  graph: ["Graph", graphView],
  flow: ["Gradient flow", flowView],
  terms: ["What trains what", termsView],
};

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const reader = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(reader).json();
}

function tabList(names, select) {
  const tabs = names.map((name) =>
    button(VIEWS[name][0], () => select(name), { role: "tab", id: `tab-${name}`, "aria-controls": name }));
  const onkeydown = (event) => {
    const at = tabs.indexOf(event.target);
    const next = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key];
    if (next == null) return;
    event.preventDefault();
    tabs.at(next % tabs.length).focus();
    select(names.at(next % tabs.length));
  };
  return html("div", { role: "tablist", "aria-label": "Report", onkeydown }, tabs);
}

// `memory` holds the reader's choices, so that a widget can keep them across redraws.
function showViews(container, data, memory, step) {
  const names = data.views;
  const app = { data, memory, step, show, staticFindings: container.querySelector(".gw-findings") };
  const built = {};
  const tabs = names.length > 1 && tabList(names, select);
  const panels = names.map((name) =>
    html("div", { class: "panel", id: name, ...(tabs && { role: "tabpanel", "aria-labelledby": `tab-${name}` }) }));

  function select(name) {
    memory.tab = name;
    names.forEach((each, i) => {
      panels[i].hidden = each !== name;
      if (!tabs) return;
      tabs.children[i].setAttribute("aria-selected", each === name);
      tabs.children[i].tabIndex = each === name ? 0 : -1;
    });
    if (!built[name]) panels[names.indexOf(name)].append((built[name] = VIEWS[name][1](app)).element);
    built[name].shown?.();
  }

  function show(name, finding) {
    memory.finding = finding;
    select(name);
    tabs.children[names.indexOf(name)].focus();
    built[name].reveal(finding);
  }

  // A note is no problem, so it lights nothing up until it is clicked.
  memory.finding = data.findings.length && data.findings[0].severity !== "note" ? 0 : null;
  setChildren(container, tabs, panels);
  select(memory.tab ?? names[tabs && !data.findings.length ? 1 : 0]);
}

// A notebook scrolls to the end of an output, so a warning is named there again. An error is, below its traceback.
function addWayBack(report, [finding]) {
  const verdict = report.querySelector(".gw-summary .gw-warning");
  if (!verdict || !finding) return;
  const words = [html("b", {}, "↑ ", [...verdict.lastElementChild.cloneNode(true).childNodes]), finding.where && ` ${finding.where}`];
  verdict.parentElement.parentElement.append(button(words, () => verdict.scrollIntoView(), { class: "way-back gw-warning", title: "Go to the top of the report" }));
}

// A notebook takes plain keys for commands, such as `d d` to delete the cell. Saving and running stay its own.
function keepOwnKey(event) {
  const isTyping = event.composedPath()[0].type === "search";
  const isShortcut = (event.ctrlKey || event.metaKey) && (event.key === "s" || !isTyping);
  if (!isShortcut && !runsTheCell(event)) event.stopPropagation();
}

// Reads a host element's payload, and gives a function that draws it, or draws it again at another step.
export async function mount(host, memory = {}) {
  const packed = host.dataset.gradwidget;
  delete host.dataset.gradwidget;
  const data = await unpack(packed);
  const content = host.querySelector(".gw-report");
  const root = host.attachShadow({ mode: "open" });
  host.replaceChildren();
  for (const styled of content.querySelectorAll("[style]:not(.gw-picture, .gw-picture *)")) styled.removeAttribute("style");
  root.addEventListener("keydown", keepOwnKey);
  return (step) => {
    const copy = content.cloneNode(true);
    root.replaceChildren(html("style", {}, data.style), copy);
    showViews(copy.querySelector(".gw-views"), data, memory, step);
    addWayBack(copy, data.findings);
  };
}
