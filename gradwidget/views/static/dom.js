function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, value);
  }
  setChildren(element, ...children);
  return element;
}

// Strings become text nodes. No view ever parses a user's text as markup.
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(2).filter(Boolean));
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
export const div = (name, ...children) => html("div", { class: name }, ...children);
export const span = (name, ...children) => html("span", { class: name }, ...children);
export const button = (label, onclick, attributes) => html("button", { onclick, ...attributes }, label);
export const remark = (...children) => div("gw-remark", ...children);
export const searchBox = (label, attributes) =>
  html("input", { type: "search", placeholder: label, "aria-label": label, ...attributes });
export const prose = (text) => text.split(/`([^`]+)`/).map((piece, i) => (i % 2 ? html("code", {}, piece) : piece));
export const counted = (amount, noun) => `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
export const runsTheCell = (event) => event.key === "Enter" && (event.shiftKey || event.ctrlKey || event.metaKey || event.altKey);
