const MARGIN = 18;
const LEGIBLE = 0.7;
const DRAG_THRESHOLD = 4;
const PAN_KEYS = { ArrowLeft: [40, 0], ArrowRight: [-40, 0], ArrowUp: [0, 40], ArrowDown: [0, -40] };

// Pans and zooms `world` inside the SVG element `canvas`.
export function camera(canvas, world) {
  let [x, y, scale] = [0, 0, 1];
  let layout, subject, drag;
  let movedByHand = false;
  const size = () => [canvas.clientWidth, canvas.clientHeight];

  function pan(dx, dy, byHand = true) {
    [x, y, movedByHand] = [x + dx, y + dy, byHand];
    world.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  }

  function zoom(factor, [atX, atY] = size().map((length) => length / 2)) {
    factor = Math.min(4, Math.max(0.05, scale * factor)) / scale;
    scale *= factor;
    pan((atX - x) * (1 - factor), (atY - y) * (1 - factor));
  }

  // Shows all of the picture or, where that would be smaller than `smallest`, the part around the subject.
  function frame(smallest) {
    const [width, height] = size();
    scale = Math.max(smallest, Math.min(1.1, (width - 2 * MARGIN) / layout.width, (height - 2 * MARGIN) / layout.height));
    const offset = (room, extent, wanted) => {
      const spare = room - extent * scale;
      return spare >= MARGIN ? spare / 2 : Math.max(spare - MARGIN, Math.min(MARGIN, room / 2 - wanted * scale));
    };
    x = offset(width, layout.width, subject?.[0] ?? layout.width / 2);
    y = offset(height, layout.height, subject?.[1] ?? 0);
    pan(0, 0, false);
  }

  function fit() {
    frame(0.02);
    movedByHand = true;
  }

  canvas.addEventListener("pointerdown", (event) => (drag = { x: event.clientX, y: event.clientY }));
  canvas.addEventListener("pointermove", (event) => {
    if (!drag || event.buttons !== 1) return;
    const [dx, dy] = [event.clientX - drag.x, event.clientY - drag.y];
    if (!drag.started && Math.hypot(dx, dy) < DRAG_THRESHOLD) return;
    // Capturing also keeps the end of a drag from clicking the box under the pointer.
    canvas.setPointerCapture(event.pointerId);
    drag = { x: event.clientX, y: event.clientY, started: true };
    pan(dx, dy);
  });
  canvas.addEventListener("pointerup", () => (drag = null));
  canvas.addEventListener("wheel", (event) => {
    // The plain wheel belongs to the page. A pinch arrives with ctrlKey set.
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const corner = canvas.getBoundingClientRect();
    zoom(Math.exp(-event.deltaY / 300), [event.clientX - corner.x, event.clientY - corner.y]);
  }, { passive: false });
  canvas.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (PAN_KEYS[event.key]) pan(...PAN_KEYS[event.key]);
    else if ("+=-".includes(event.key)) zoom(event.key === "-" ? 0.8 : 1.25);
    else if (event.key === "0") fit();
    else return;
    event.preventDefault();
  });
  new ResizeObserver(() => layout && !movedByHand && frame(LEGIBLE)).observe(canvas);

  return {
    zoom,
    fit,
    look(nextLayout, nextSubject) {
      [layout, subject] = [nextLayout, nextSubject];
      frame(LEGIBLE);
    },
    bringIntoView([centreX, centreY]) {
      const [width, height] = size();
      const [atX, atY] = [x + centreX * scale, y + centreY * scale];
      if (atX < 0 || atX > width || atY < 0 || atY > height) pan(width / 2 - atX, height / 2 - atY);
    },
  };
}
