import { camera } from "./camera.js";
import { button, counted, div, html, prose, remark, runsTheCell, searchBox, setChildren, span, svg } from "./dom.js";
import { describeBox, drawBox, drawEdge, isGroup, legend } from "./scene.js";

const HOW_TO = "Arrows show the forward pass; gradients flow against them. Click a box to look inside. "
  + "Drag to pan; Ctrl + wheel zooms.";

// The deepest scene that still shows all of a problem, and the first of its boxes there.
function placeOf(graph, isWanted, insideLayers) {
  for (let scene = 0; ; ) {
    const { boxes } = graph.scenes[scene];
    const wanted = boxes.filter(isWanted);
    const inside = wanted.length === 1 && graph.scenes[wanted[0].opens[0]];
    if (!inside || !inside.boxes.some(isWanted) || !(insideLayers || inside.boxes.some(isGroup))) {
      return [scene, wanted.length ? boxes.indexOf(wanted.find((box) => box.marks.length) ?? wanted[0]) : null];
    }
    scene = wanted[0].opens[0];
  }
}

function searchGraphs(graphs, query) {
  const matches = [];
  graphs.forEach((graph, graphIndex) => graph.scenes.forEach((scene, sceneIndex) => scene.boxes.forEach((box, index) => {
    const text = [box.title, box.subtitle, box.name, box.op, ...box.marks].join("\n").toLowerCase();
    if (box.kind !== "port" && text.includes(query)) matches.push([graphIndex, sceneIndex, index]);
  })));
  return matches;
}

export function graphView({ data, memory, show }) {
  const { graphs } = data;
  if (!graphs.length) return { element: remark("No graph was recorded.") };
  const world = svg("g");
  const canvas = svg("svg", { class: "canvas", tabindex: 0, role: "group", "aria-label": "Backward graph" }, world);
  const lens = camera(canvas, world);
  const chooser = div("toolbar");
  const trail = html("div", { class: "trail", role: "group", "aria-label": "Trail" });
  const details = html("div", { class: "details", tabindex: 0, role: "group", "aria-label": "Details" });
  const footer = div("");
  const tally = html("span", { class: "muted", role: "status" });
  const stage = div("stage", canvas, details);
  let [graph, selected, matches, match, placedFor] = [null, null, [], 0, -1];

  function describe(box) {
    const links = box && data.views.includes("findings") ? box.findings : [];
    setChildren(details, box ? describeBox(box, graph) : div("muted", HOW_TO),
      div("toolbar", links.map((index) => button(data.findings[index].code, () => show("findings", index)))));
  }

  function chooseGraph(index) {
    if (graph === graphs[index]) return;
    graph = graphs[index];
    const tallest = Math.max(0, ...(graph.layouts ?? []).map((layout) => layout.height));
    canvas.style.height = `${Math.min(560, Math.max(260, tallest + 40))}px`;
    [...chooser.children].forEach((each, i) => each.setAttribute("aria-pressed", i === index));
    stage.hidden = !graph.scenes.length;
  }

  function drawTrail(index) {
    const { parent, via, turn, title } = graph.scenes[index];
    const crumbs = [html("b", { "aria-current": "location" }, prose(title))];
    for (let scene = graph.scenes[index]; scene.parent != null; scene = graph.scenes[scene.parent]) {
      const { parent: above, via: box } = scene;
      crumbs.unshift(button(prose(graph.scenes[above].title), () => walk(above, box)), span("muted", "›"));
    }
    const { turns = 1, opens } = graph.scenes[parent]?.boxes[via] ?? {};
    const stepper = (label, sign, by) => button(sign, () => {
      enter(opens.at((turn + by) % opens.length));
      trail.querySelector(`[aria-label="${label}"]`).focus();
    }, { "aria-label": label });
    setChildren(trail, crumbs, turns > 1 &&
      span("turns", stepper("Previous repeat", "‹", -1), `${turn + 1} of ${turns}`, stepper("Next repeat", "›", 1)));
  }

  function drawSceneBox(box, place) {
    const select = (event) => {
      selected = box;
      world.querySelector(".selected")?.classList.remove("selected");
      event.currentTarget.classList.add("selected");
      describe(box);
    };
    const activate = (event) => (box.opens.length ? walk(box.opens[0]) : select(event));
    return drawBox(box, place, {
      lit: box.findings.includes(memory.finding),
      troubled: box.findings.some((finding) => data.findings[finding].severity !== "note"),
      onclick: activate,
      onkeydown(event) {
        if ((event.key !== "Enter" && event.key !== " ") || runsTheCell(event)) return;
        event.preventDefault();
        activate(event);
      },
      onpointerenter: () => describe(box),
      onpointerleave: () => describe(selected),
      onfocus(event) {
        select(event);
        lens.bringIntoView(place);
      },
    });
  }

  function enter(index, boxIndex) {
    const scene = graph.scenes[index];
    if (!scene) {
      setChildren(trail);
      setChildren(footer, remark(graph.failure ? `The graph could not be drawn (${graph.failure}).` : "This graph is empty."));
      return;
    }
    const layout = graph.layouts[scene.layout];
    const boxes = scene.boxes.map((box, i) => drawSceneBox(box, layout.boxes[i]));
    const isCut = (box) => !isGroup(box) && box.marks.includes("cut");
    setChildren(world, scene.edges.map(([made, , flow], i) => drawEdge(layout.curves[i], flow, isCut(scene.boxes[made]))), boxes);
    boxes[boxIndex]?.classList.add("selected");
    selected = scene.boxes[boxIndex];
    describe(selected);
    drawTrail(index);
    lens.look(layout, layout.boxes[boxIndex]);
    setChildren(footer, legend(graph),
      graph.omitted && remark(`${counted(graph.omitted, "node")} of this very large graph left out.`),
      !graph.complete && remark("Some insides and later repeats were left out to keep the report small."),
      scene.edges_left_out && remark(`${counted(scene.edges_left_out, "long edge")} left out of this picture.`));
  }

  // What was clicked is gone afterwards, so the keyboard carries on from the canvas.
  function walk(index, boxIndex) {
    enter(index, boxIndex);
    canvas.focus({ preventScroll: true });
  }

  function showProblem(graphIndex) {
    const hasFinding = (box) => box.findings.includes(memory.finding);
    const holds = (each) => each.scenes[0]?.boxes.some(hasFinding);
    chooseGraph(graphIndex ?? Math.max(0, graphs.findIndex(holds)));
    if (!graph.scenes.length) enter(0);
    else if (holds(graph)) enter(...placeOf(graph, hasFinding, data.findings[memory.finding].hasNodes));
    else enter(...placeOf(graph, (box) => box.marks.length, true));
    placedFor = memory.finding;
  }

  function showMatch(index) {
    match = (index + matches.length) % matches.length;
    tally.textContent = matches.length ? `${match + 1} of ${matches.length}` : search.value && "no match";
    if (!matches.length) return;
    chooseGraph(matches[match][0]);
    enter(...matches[match].slice(1));
  }

  const search = searchBox("Search the graph", {
    title: "Enter or ↓ goes to the next match, and ↑ to the one before",
    oninput() {
      const query = search.value.trim().toLowerCase();
      matches = query ? searchGraphs(graphs, query) : [];
      showMatch(0);
    },
    onkeydown(event) {
      const by = { Enter: 1, ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (by && !runsTheCell(event)) showMatch(match + by);
    },
  });
  if (graphs.length > 1) setChildren(chooser, graphs.map((each, i) => button(prose(each.title), () => showProblem(i))));
  const controls = span("controls", tally, search,
    button("−", () => lens.zoom(0.8), { "aria-label": "Zoom out" }),
    button("+", () => lens.zoom(1.25), { "aria-label": "Zoom in" }),
    button("Fit", lens.fit));
  return {
    element: div("graph", chooser, div("toolbar", trail, controls), stage, footer),
    shown: () => placedFor !== memory.finding && showProblem(),
    reveal: () => showProblem(),
  };
}
