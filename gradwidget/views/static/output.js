import { mount } from "./report.js";

// Scanned for, because a linked output view repeats an output, and any id with it.
for (const host of document.querySelectorAll("[data-gradwidget]")) mount(host).then((draw) => draw());
