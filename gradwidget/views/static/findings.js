import { button, counted, div, html } from "./dom.js";

async function copy(text, trigger) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // Pages served over plain HTTP, and some frames, have no clipboard API.
    const holder = html("textarea", {}, text);
    trigger.after(holder);
    holder.select();
    const copied = document.execCommand("copy");
    holder.remove();
    trigger.focus();
    return copied;
  }
}

function copyButton(label, text, title) {
  const copier = button(label, async () => {
    copier.textContent = (await copy(text, copier)) ? "Copied" : "Could not copy";
    setTimeout(() => (copier.textContent = label), 2000);
  }, { title, "aria-live": "polite" });
  return copier;
}

function findingActions({ data, show }, index) {
  const affected = data.table?.rows.filter((row) => row.findings.includes(index)).length;
  const inGraph = data.graphs?.some((graph) => graph.scenes[0]?.boxes.some((box) => box.findings.includes(index)));
  return div("toolbar",
    affected && button(`Show ${counted(affected, "parameter")}`, () => show("parameters", index)),
    inGraph && button("Show in graph", () => show("graph", index)),
    copyButton("Copy as Markdown", data.findings[index].markdown, "Copy this finding, for a forum or an issue"));
}

function addLineCopiers(card, newLines) {
  card.querySelectorAll(".gw-patch .gw-where").forEach((heading, hunk) => {
    const help = "Paste them over the lines that are shown here. Or type %gradcheck fix as a new first line of that cell, and run it.";
    heading.append(copyButton("Copy the repaired lines", newLines[hunk], help));
  });
}

// The cards come ready-made from the static content; this makes them open and close.
export function findingsView(app) {
  const element = app.staticFindings;
  const cards = [...element.querySelectorAll(".gw-finding")].map((card, index) => {
    const [heading, explanation] = card.children;
    const setOpen = (open) => {
      explanation.hidden = !open;
      toggle.setAttribute("aria-expanded", open);
    };
    const toggle = button([...heading.children], () => {
      setOpen(explanation.hidden);
      app.memory.finding = index;
    }, { class: "gw-heading" });
    heading.replaceWith(toggle);
    explanation.append(findingActions(app, index));
    addLineCopiers(card, app.data.findings[index].newLines);
    setOpen(index === 0);
    return { toggle, setOpen };
  });
  for (const listing of element.querySelectorAll("pre")) listing.tabIndex = 0;
  return {
    element,
    reveal(index) {
      cards[index].setOpen(true);
      cards[index].toggle.focus();
    },
  };
}
