// A control for each attribute, and words for attributes' values.

import { $, element } from "./elements.js";
import { distinct } from "./state.js";

const spaced = (name) => name.replaceAll("_", " ");

export function describe(name, value) {
  if (typeof value === "boolean") return `${spaced(name)}: ${value ? "yes" : "no"}`;
  if (value?.constructor !== Object) return `${spaced(name)}: ${[value].flat().join(", ")}`;
  const bounds = [value.min != null && `from ${value.min}`, value.max != null && `up to ${value.max}`];
  return `${spaced(name)}: ${bounds.filter(Boolean).join(" ")}`;
}

// Each control has its `nodes`, and can `read` and `write` a condition. No condition is undefined.
function range({ name, min, max }) {
  const box = (word, placeholder) =>
    element("input", { type: "number", step: "any", placeholder, "aria-label": `${spaced(name)} ${word}` });
  const boxes = Object.entries({ min: box("from", `from ${min}`), max: box("up to", `up to ${max}`) });
  return {
    nodes: boxes.map(([, node]) => node),
    read() {
      const given = boxes.filter(([, node]) => node.value).map(([bound, node]) => [bound, Number(node.value)]);
      return given.length ? Object.fromEntries(given) : undefined;
    },
    write: (condition) => boxes.forEach(([bound, node]) => (node.value = condition?.[bound] ?? "")),
  };
}

function menu(name, values, texts = values) {
  const options = ["Any", ...texts].map((text) => element("option", {}, text));
  const node = element("select", { "aria-label": spaced(name) }, options);
  return {
    nodes: [node],
    read: () => values[node.selectedIndex - 1],
    write: (condition) => (node.selectedIndex = values.indexOf(condition) + 1),
  };
}

function typed({ name, values }, place) {
  const list = element("datalist", { id: `values-${place}` }, values.map((value) => element("option", { value })));
  const node = element("input", { list: list.id, placeholder: "Any", "aria-label": spaced(name) });
  return {
    nodes: [node, list],
    read: () => node.value.trim() || undefined,
    write: (condition) => (node.value = condition ?? ""),
  };
}

function control(attribute, place) {
  if (attribute.kind === "number") return range(attribute);
  if (attribute.kind === "boolean") return menu(attribute.name, [true, false], ["Yes", "No"]);
  return attribute.distinct > attribute.values.length ? typed(attribute, place) : menu(attribute.name, attribute.values);
}

let drawn = null;
let controls = [];

// Controls are rebuilt only for other attributes, and written only for another condition,
// so that an answer which arrives while someone types takes neither their focus nor their text.
export function showFilters(offered, where, filter) {
  const attributes = distinct(offered.filter((one) => one.distinct), (one) => one.name);
  if (JSON.stringify(attributes) !== drawn) {
    drawn = JSON.stringify(attributes);
    controls = attributes.map((attribute, place) => ({ name: attribute.name, ...control(attribute, place) }));
    $("filtering").hidden = !controls.length;
    $("filters").replaceChildren(
      ...controls.map(({ name, nodes, read }) => {
        const group = element("fieldset", {}, element("legend", {}, spaced(name)), nodes);
        group.addEventListener("change", () => filter(name, read()));
        return group;
      }),
    );
  }
  for (const one of controls) {
    const condition = JSON.stringify(where[one.name]);
    if (condition !== one.shown && condition !== JSON.stringify(one.read())) one.write(where[one.name]);
    one.shown = condition;
  }
}
