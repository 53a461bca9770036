import { html, remark } from "./dom.js";
import { mount } from "./report.js";

function render({ model, el }) {
  const memory = {};
  let draw, latest;

  async function load() {
    // The kernel built and escaped this markup with the same templates as a plain output.
    const holder = html("div");
    holder.innerHTML = model.get("_content");
    const host = (latest = holder.firstElementChild);
    const next = host && (await mount(host, memory));
    // A slider can send the next report before this one is unpacked.
    if (host !== latest) return;
    el.replaceChildren(host ?? remark("No report yet."));
    draw = next;
    redraw();
  }

  const redraw = () => draw?.(model.get("step"));
  model.on("change:_content", load);
  model.on("change:step", redraw);
  load();
}

export default { render };
