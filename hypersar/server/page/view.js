// Elements are built from text nodes alone, so a title is never read as markup.

export function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export function button(text, label, action, className = "") {
  const attributes = { type: "button", "aria-label": label, title: label, class: className };
  const node = element("button", attributes, text);
  node.addEventListener("click", action);
  return node;
}

export const nameOf = ({ item, title }) => title || `Item ${item}`;

function reason({ matches, near }) {
  const parts = [];
  if (matches.length) parts.push(`Matches “${matches.join(" ")}”`);
  if (near.length) parts.push(`Close to your ${near.map(nameOf).join(" and ")}`);
  return parts.join(" · ");
}

function row(item, critique) {
  const chips = item.keyphrases.map((name) =>
    element(
      "span",
      { class: "keyphrase" },
      button(`− ${name}`, `Less ${name}`, () => critique(name, false), "less"),
      button("+", `More ${name}`, () => critique(name, true), "more"),
    ),
  );
  return element(
    "li",
    {},
    element("h3", {}, nameOf(item)),
    element("p", { class: "why" }, reason(item)),
    element("div", { class: "chips" }, ...chips),
  );
}

export function failure(message, retry) {
  const again = button("Try again", "Try again", retry);
  return element("p", { class: "error", role: "alert" }, message, " ", again);
}

export function column(model, outcome, critique, retry) {
  const { about } = model;
  const facts = `${about.model}, ${about.recipe}, ${about.emb} · ${model.items.toLocaleString()} items`;
  const section = element("section", {}, element("h2", {}, model.name, element("small", {}, facts)));
  if (outcome.status === "rejected") {
    section.append(failure(outcome.reason.message, retry));
    return section;
  }
  const { items, remarks } = outcome.value;
  if (remarks.length) section.append(element("p", { class: "remarks" }, remarks.join(" ")));
  section.append(
    items.length
      ? element("ol", {}, ...items.map((item) => row(item, critique)))
      : element("p", { class: "empty" }, "Nothing is left to show: you have every item already."),
  );
  return section;
}
