// Elements are built from text nodes alone, so a title is never read as markup.

export const $ = (id) => document.getElementById(id);
export const nameOf = ({ item, title }) => title || `Item ${item}`;

// Children that are false, null or empty are left out.
export function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export function button(text, label, action, className = "") {
  const node = element("button", { type: "button", "aria-label": label, title: label, class: className }, text);
  // The second click of a double-click lands on whatever has moved under the pointer.
  node.addEventListener("click", (event) => event.detail > 1 || action());
  return node;
}

// If the focus was inside, it goes to the same button of the same item, or else to `fallback`.
export function redraw(parent, children, fallback) {
  const placeOf = (node) => `${node.closest("[data-key]")?.dataset.key} ${node.title}`;
  const place = parent.contains(document.activeElement) && placeOf(document.activeElement);
  parent.replaceChildren(...children);
  if (!place) return;
  const same = [...parent.querySelectorAll("button, select")].find((node) => placeOf(node) === place);
  (same ?? fallback).focus({ preventScroll: true });
}
