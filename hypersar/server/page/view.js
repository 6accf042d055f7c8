// A model's column: its heading, what it has to say, and its items.

import { button, element, nameOf } from "./elements.js";
import { describe } from "./filters.js";
import { Refusal } from "./server.js";
import { canUndo, keyOf } from "./state.js";

const MOST_ATTRIBUTES = 4;
const MOST_SETTINGS = 4;
const SHORT_VALUE = 60;

function reason({ matches = [], near = [], reasons = [] }) {
  const parts = [
    matches.length && `Matches ${matches.map((word) => `“${word}”`).join(", ")}`,
    near.length && `Close to your ${near.map(nameOf).join(" and ")}`,
  ];
  return [...parts, ...reasons].filter(Boolean).join(" · ");
}

function comparison(item, place, rival) {
  const theirs = rival.findIndex((other) => keyOf(other) === keyOf(item));
  if (theirs === place) return null;
  if (theirs < 0) return element("span", { class: "mark only" }, "only in this list");
  return element("span", { class: "mark" }, `${theirs > place ? "▲" : "▼"} no. ${theirs + 1} in the other`);
}

function row(item, place, marks, actions) {
  const name = nameOf(item);
  const chips = item.keyphrases.map((name) =>
    element(
      "span",
      { class: "keyphrase" },
      button(`− ${name}`, `Less ${name}`, () => actions.critique([{ name, liked: false }]), "less"),
      button("+", `More ${name}`, () => actions.critique([{ name, liked: true }]), "more"),
    ),
  );
  const facts = Object.entries(item.attributes).map(([name, value]) => describe(name, value));
  return element(
    "li",
    { "data-key": place + keyOf(item), tabindex: -1 },
    element("div", { class: "name" }, element("h3", {}, name), marks),
    element(
      "div",
      { class: "links" },
      button("Like", `Like ${name}`, () => actions.pick(item)),
      button("Similar", `Similar to ${name}`, () => actions.similar(item)),
    ),
    element("p", { class: "facts" }, facts.filter((text) => text.length < SHORT_VALUE).slice(0, MOST_ATTRIBUTES).join(" · ")),
    element("p", { class: "why" }, reason(item)),
    element("div", { class: "chips" }, chips),
  );
}

export function failure(error, actions) {
  const ways =
    error instanceof Refusal
      ? [canUndo() && button("Go back", "Go back", actions.undo), button("Start again", "Start again", actions.clear)]
      : [button("Try again", "Try again", actions.retry)];
  return element("p", { class: "error", role: "alert" }, element("span", {}, error.message), ways);
}

function heading({ name, about, items, differs }) {
  const all = Object.entries(differs).map(([key, value]) => `${key}=${value}`);
  const settings = all.slice(0, MOST_SETTINGS).map((text) => element("code", {}, text));
  const rest = all.slice(MOST_SETTINGS);
  if (rest.length) settings.push(element("small", { title: rest.join(", ") }, `and ${rest.length} more ·`));
  const facts = `${about.model} · ${items.toLocaleString("en")} items · ${about.rows.toLocaleString("en")} rows`;
  return element("h2", {}, element("span", {}, name), settings, element("small", {}, facts));
}

function lacks({ lacking, instead }, actions) {
  const offers = instead.map((one) => button(nameOf(one), `Like ${nameOf(one)}`, () => actions.pick(one)));
  const text = `This catalogue has no ${lacking.map(nameOf).join(" or ")}. ${offers.length ? "Try one of its own:" : ""}`;
  return element("p", { class: "notice chips" }, element("span", {}, text), offers);
}

function tally({ total, isSearch }) {
  const [one, many] = isSearch ? ["match", "matches"] : ["result", "results"];
  return total > 0 && element("p", { class: "total" }, `${total.toLocaleString("en")} ${total === 1 ? one : many}`);
}

// `outcome` is what `ask` gave or threw, of which `count` items are shown.
// `rival` has the items of the other column, if there are two.
export function column(model, outcome, count, rival, actions) {
  const place = model.number;
  const section = (notes, list) => element("section", { tabindex: -1 }, element("div", {}, heading(model), notes), list);
  if (outcome instanceof Error) return section(failure(outcome, actions));
  const { items, remarks, isNotable, lacking } = outcome;
  const rows = items.slice(0, count).map((item, rank) => {
    const filler = item.answers === false && element("span", { class: "mark" }, "not a direct match");
    return row(item, place, [filler, rival && comparison(item, rank, rival)], actions);
  });
  const notes = [
    lacking.length && lacks(outcome, actions),
    tally(outcome),
    remarks.length && element("p", { class: isNotable ? "notice" : "remarks" }, remarks.join(" ")),
  ];
  const list = element(
    "div",
    { "data-key": place },
    rows.length ? element("ol", {}, rows) : element("p", { class: "empty" }, "Nothing is left to show."),
    items.length > count && button("More results", "More results", () => actions.more(place), "wide"),
  );
  return section(notes, list);
}

// Models whose logs agree about the user share one line.
export function recentLines(user, models, outcomes, actions) {
  const lines = outcomes.flatMap(({ recent }, place) => (recent?.total ? [{ ...recent, model: models[place] }] : []));
  const agree = lines.length === models.length && new Set(lines.map(({ items }) => items.map(keyOf).join())).size === 1;
  return (agree ? lines.slice(0, 1) : lines).map(({ items, total, is_timed, model }) =>
    element(
      "p",
      { class: "chips" },
      element("span", {}, `User ${user} ${is_timed ? "recently chose" : "has chosen"}${agree ? "" : `, in ${model.name}`}:`),
      items.map((one) => button(nameOf(one), `Similar to ${nameOf(one)}`, () => actions.similar(one))),
      total > items.length && element("span", {}, `and ${(total - items.length).toLocaleString("en")} more`),
    ),
  );
}
