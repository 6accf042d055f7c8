// What each action does to the state, and how the state is shown.

import { ask, retitled } from "./asking.js";
import { combobox } from "./combobox.js";
import { $, button, element, nameOf, redraw } from "./elements.js";
import { describe, showFilters, showSorting, united } from "./filters.js";
import { Locked, served, token } from "./server.js";
import { amendState, canUndo, countOf, distinct, EMPTY, keyOf, PAGE_SIZE, readState, undo, writeState } from "./state.js";
import * as suggestions from "./suggestions.js";
import { column, failure, recentLines } from "./view.js";

let latest = 0;
let eventTypes = [];

// Unless `changes` says otherwise, an action leads to the first page of the main results.
// It sends what is typed in Search, as Enter would. `reveal` is called once the results are drawn.
async function change(changes, reveal = revealTop(columnInView())) {
  const [user, text] = [$("user").value.trim(), $("query").value.trim()];
  const isUnsent = !("query" in changes) && text !== readState().query;
  const said = isUnsent ? await suggestions.critiquesIn(text) : [];
  const state = { ...readState(), user, ...(!said.length && { query: text }), similar: null, counts: [], ...changes };
  writeState({ ...state, critiques: distinct([...state.critiques, ...said], (one) => one.name) });
  show(reveal);
}

// As `change`, but a list of similar items stays.
const refine = (changes) => change({ similar: readState().similar, ...changes });

const sections = () => [...$("columns").children];
const hiddenTop = () => $("said").getBoundingClientRect().bottom;

// On a narrow screen, the columns stand one under another.
function columnInView() {
  const acted = sections().findIndex((node) => node.contains(document.activeElement));
  return acted < 0 ? sections().findIndex((node) => node.getBoundingClientRect().bottom > hiddenTop()) : acted;
}

const revealTop = (place) => () => {
  const above = sections()[place]?.getBoundingClientRect().top - $("said").offsetHeight;
  if (!(above < 0)) return;
  scrollBy(0, above);
  if ($("columns").contains(document.activeElement)) sections()[place].focus({ preventScroll: true });
};

const itemOf = ({ item, title, catalogue }) => ({ item, title, catalogue });
const actions = {
  undo,
  retry: () => show(),
  clear: () => change(EMPTY),
  pick: (one) => change({ picks: distinct([...readState().picks, itemOf(one)], keyOf) }),
  critique: (said) => refine({ critiques: [...readState().critiques, ...said] }),
  similar: (one) => change({ similar: itemOf(one) }),
  more(place) {
    const state = readState();
    const counts = sections().map((_, own) => countOf(state, own) + (own === place ? PAGE_SIZE : 0));
    change({ ...state, counts }, () => sections()[place]?.querySelectorAll("li")[countOf(state, place)]?.focus());
  },
  filter(name, condition) {
    const conditions = Object.entries({ ...readState().where, [name]: condition });
    refine({ where: Object.fromEntries(conditions.filter(([, one]) => one !== undefined)) });
  },
};

// Says what was done with a picked item, if the log has event types.
function eventMenu(pick, picks) {
  const options = eventTypes.map((name) => element("option", { value: name }, name));
  const label = `Event for ${nameOf(pick)}`;
  const menu = element("select", { "aria-label": label, title: label }, options);
  menu.value = eventTypes.includes(pick.event) ? pick.event : eventTypes[0];
  menu.addEventListener("change", () => change({ picks: picks.map((one) => (one === pick ? { ...one, event: menu.value } : one)) }));
  return eventTypes.length > 1 ? [menu] : [];
}

function showChoices({ picks, critiques, where, similar }) {
  const chip = (text, kind, remove) => button(`${text} ×`, `Remove ${text}`, remove, kind);
  const without = (list, gone) => list.filter((one) => one !== gone);
  const picked = picks.flatMap((one) => [chip(nameOf(one), "liked", () => change({ picks: without(picks, one) })), ...eventMenu(one, picks)]);
  // Picks play no part in a list of similar items.
  const chips = [
    ...(similar ? [chip(`similar to ${nameOf(similar)}`, "narrowed", () => change({}))] : picked),
    ...critiques.map((one) =>
      chip(suggestions.wordsOf(one), one.liked ? "liked" : "disliked", () => refine({ critiques: without(critiques, one) })),
    ),
    ...Object.entries(where).map(([name, one]) => chip(describe(name, one), "narrowed", () => actions.filter(name))),
  ];
  const hint = element("span", { class: "hint" }, "Press − or + on a tag for less or more of it.");
  redraw($("choices"), chips.length ? chips : [hint], $("undo"));
  $("choices").scrollTop = $("choices").scrollHeight;
  $("undo").ariaDisabled = !canUndo();
}

async function gather(opening) {
  const { models, limits } = await served();
  const state = await retitled(opening, models);
  const outcomes = await Promise.all(models.map((model) => ask(model, state, limits).catch((error) => error)));
  return { state, models, outcomes };
}

function showOutcomes({ state, models, outcomes }) {
  eventTypes = [...new Set(models.flatMap(({ events }) => events))];
  amendState(state);
  showChoices(state);
  const answered = outcomes.filter((outcome) => outcome.attributes);
  if (answered.length) {
    const attributes = united(answered.flatMap((outcome) => outcome.attributes));
    showFilters(attributes, state.where, answered.map(({ facets }) => facets), actions.filter);
    showSorting(attributes, state);
  }
  redraw($("recent"), recentLines(state.user, models, outcomes, actions), $("columns"));
  const counts = models.map((_, place) => countOf(state, place));
  const rivalOf = (place) => models.length === 2 && outcomes[1 - place].items?.slice(0, Math.max(...counts));
  const columns = models.map((model, place) => column(model, outcomes[place], counts[place], rivalOf(place), actions));
  redraw($("columns"), columns, $("columns"));
}

function showLock(isLocked) {
  $("unlock").hidden = !isLocked;
  $("shop").hidden = isLocked;
  $("lock").hidden = isLocked || !token.get();
  $("token-note").textContent = isLocked && token.get() ? "That token was refused." : "";
  if (isLocked) $("token").focus();
}

async function show(reveal) {
  const state = readState();
  const turn = ++latest;
  $("user").value = state.user;
  $("query").value = state.query;
  showChoices(state);
  $("status").textContent = "Loading…";
  $("columns").ariaBusy = true;
  const found = await gather(state).catch((error) => error);
  if (turn !== latest) return;
  showLock(found instanceof Locked);
  if (found instanceof Error) {
    redraw($("recent"), [], $("columns"));
    redraw($("columns"), [failure(found, actions)], $("columns"));
  } else {
    showOutcomes(found);
    reveal?.();
  }
  $("columns").ariaBusy = false;
  $("status").textContent = "";
}

// An action that also puts a box's text back as it was.
const resetting = (id, text, action) => (value) => {
  $(id).value = text();
  action(value);
};
const critiqueFromSearch = resetting("query", () => readState().query, actions.critique);

// Whatever is typed in the other boxes is taken too, until one says why not.
async function search(query) {
  const said = await suggestions.critiquesIn(query);
  const pending = Object.entries({ liked: acceptLiked, critique: acceptCritique }).filter(([id]) => $(id).value.trim());
  if (said.length) critiqueFromSearch(said);
  else if (!pending.length || query !== readState().query) change({ query });
  for (const [, accept] of pending) if (!(await accept())) break;
}

combobox($("query"), {
  find: (text) => suggestions.searches(text, (query) => change({ query }), critiqueFromSearch),
  enter: search,
});
combobox($("user"), {
  find: (text) => suggestions.users(text, (user) => change({ user })),
  none: "No user has that id.",
  enter: (user) => change({ user }),
});
const acceptLiked = combobox($("liked"), {
  find: (text) => suggestions.titles(text, resetting("liked", () => "", actions.pick)),
  none: "No title is like that.",
});
const acceptCritique = combobox($("critique"), {
  find: (text) => suggestions.critiques(text, resetting("critique", () => "", actions.critique)),
  none: "Nothing is described like that. Try another word.",
});
$("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  search($("query").value.trim());
});
$("sort").addEventListener("change", () => change({ sort: $("sort").value }));
$("unlock").addEventListener("submit", async (event) => {
  event.preventDefault();
  token.set($("token").value.trim());
  $("token").value = "";
  await show();
  $("query").focus();
});
$("lock").addEventListener("click", () => {
  token.forget();
  show();
});
$("undo").addEventListener("click", undo);
addEventListener("popstate", () => show());
show();
