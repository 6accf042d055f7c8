// A control for each attribute, the sort menu, and words for attributes' values.

import { $, element } from "./elements.js";
import { distinct } from "./state.js";

const spaced = (name) => name.replaceAll("_", " ");
const folded = (value) => (value === undefined ? value : String(value).toLowerCase());

export const isCounted = ({ kind, is_dated, distinct, values }) =>
  kind === "boolean" || (kind === "text" && !is_dated && distinct <= values.length);

function inWords(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (value?.constructor !== Object) return [value].flat().join(", ");
  const words = { min: "from", max: "up to", not: "not" };
  const given = Object.keys(words).filter((key) => value[key] != null);
  return given.map((key) => `${words[key]} ${inWords(value[key])}`).join(" ");
}

export const describe = (name, value) => `${spaced(name)}: ${inWords(value)}`;

// Each control has its `nodes`, and can `read` and `write` a condition. No condition is undefined.
function range({ name, min, max, is_dated }) {
  const kind = is_dated ? { type: "date" } : { type: "number", step: "any" };
  const box = (word, end) => element("input", { ...kind, placeholder: `${word} ${end}`, "aria-label": `${spaced(name)} ${word}` });
  const boxes = Object.entries({ min: box("from", min), max: box("up to", max) });
  return {
    nodes: boxes.map(([, node]) => node),
    read() {
      const given = boxes.filter(([, node]) => node.value).map(([bound, { value }]) => [bound, is_dated ? value : Number(value)]);
      return given.length ? Object.fromEntries(given) : undefined;
    },
    write: (condition) => boxes.forEach(([bound, node]) => (node.value = condition?.[bound] ?? "")),
  };
}

// A menu can also `count`: it is given each model's facet, and shows them side by side.
function menu(name, values, texts = values) {
  const options = texts.map((text) => element("option", { value: text }, text));
  const node = element("select", { "aria-label": spaced(name) }, element("option", {}, "Any"), options);
  return {
    nodes: [node],
    read: () => values[node.selectedIndex - 1],
    write: (condition) => (node.selectedIndex = values.map(folded).indexOf(folded(condition)) + 1),
    count(facets) {
      const counts = facets.map((facet) => new Map(Object.entries(facet).map(([value, count]) => [folded(value), count])));
      options.forEach((option, place) => {
        const own = counts.map((count) => (count.get(folded(values[place])) ?? 0).toLocaleString("en"));
        option.textContent = own.length ? `${texts[place]} (${own.join(" / ")})` : texts[place];
      });
    },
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
  if (attribute.kind === "number" || attribute.is_dated) return range(attribute);
  if (attribute.kind === "boolean") return menu(attribute.name, [true, false], ["Yes", "No"]);
  return attribute.isWhole ? menu(attribute.name, attribute.values) : typed(attribute, place);
}

// What several models offer, as one list. Where they differ on an attribute's kind, the first decides.
export function united(offered) {
  const used = offered.filter((one) => one.distinct);
  return [...new Set(used.map(({ name }) => name))].map((name) => {
    const first = used.find((one) => one.name === name);
    const all = used.filter((one) => one.name === name && one.kind === first.kind);
    const values = distinct(all.flatMap((one) => one.values), folded).sort((a, b) => a.localeCompare(b));
    const ends = all.flatMap(({ min, max }) => [min, max]).sort((a, b) => (a > b) - (a < b));
    return { ...first, values, min: ends[0], max: ends.at(-1), isWhole: all.every(isCounted) };
  });
}

let drawn = null;
let controls = [];

// Controls are rebuilt only for other attributes, and written only for another condition,
// so that an answer which arrives while someone types takes neither their focus nor their text.
export function showFilters(attributes, where, facets, filter) {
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
    one.count?.(facets.map((own) => own[one.name]).filter(Boolean));
  }
}

// A list of similar items has no end of matches, so a sort would only list the catalogue.
export function showSorting(attributes, { sort, similar }) {
  const orders = attributes.flatMap(({ name, kind, is_dated }) => {
    const ways = is_dated ? ["oldest first", "newest first"] : kind === "number" ? ["low to high", "high to low"] : [];
    return ways.map((way, down) => [down ? `-${name}` : name, `${spaced(name)}: ${way}`]);
  });
  const others = ["", ...orders.map(([value]) => value)].includes(sort) ? [] : [[sort, sort]];
  const options = [["", "best first"], ...orders, ...others].map(([value, text]) => element("option", { value }, text));
  $("sort").replaceChildren(...options);
  $("sort").value = sort;
  $("sorting").hidden = options.length < 2 || Boolean(similar);
}
