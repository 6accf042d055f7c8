// What each action does to the state, and how the state is shown.

import { ask } from "./asking.js";
import { combobox } from "./combobox.js";
import { $, button, element, nameOf, redraw } from "./elements.js";
import { describe, showFilters } from "./filters.js";
import { call, Locked, token } from "./server.js";
import { amendState, canUndo, distinct, EMPTY, keyOf, PAGE_SIZE, readState, undo, writeState } from "./state.js";
import * as suggestions from "./suggestions.js";
import { column, failure, recentLines } from "./view.js";

let latest = 0;
let eventTypes = [];

// Unless `changes` says otherwise, an action leads to the first page of the main results.
function change(changes) {
  const typed = { user: $("user").value.trim(), query: $("query").value.trim() };
  writeState({ ...readState(), ...typed, similar: null, count: PAGE_SIZE, ...changes });
  show();
}

const actions = {
  undo,
  retry: show,
  clear: () => change(EMPTY),
  pick: ({ item, title }) => change({ picks: distinct([...readState().picks, { item, title }], keyOf) }),
  critique: (critique) => change({ critiques: distinct([...readState().critiques, critique], (one) => one.name) }),
  more: () => change({ ...readState(), count: readState().count + PAGE_SIZE }),
  similar({ item, title }) {
    change({ similar: { item, title } });
    scrollTo(0, Math.min(scrollY, $("columns").offsetTop - $("said").offsetHeight));
  },
  filter(name, condition) {
    const { where, similar } = readState();
    const conditions = Object.entries({ ...where, [name]: condition }).filter(([, one]) => one !== undefined);
    change({ where: Object.fromEntries(conditions), similar });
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
  const steering = [
    ...picks.flatMap((one) => [chip(nameOf(one), "liked", () => change({ picks: without(picks, one) })), ...eventMenu(one, picks)]),
    ...critiques.map((one) =>
      chip(suggestions.wordsOf(one), one.liked ? "liked" : "disliked", () => change({ critiques: without(critiques, one) })),
    ),
  ];
  // Picks and critiques play no part in a list of similar items.
  const chips = [
    ...(similar ? [chip(`similar to ${nameOf(similar)}`, "narrowed", () => change({}))] : steering),
    ...Object.entries(where).map(([name, one]) => chip(describe(name, one), "narrowed", () => actions.filter(name))),
  ];
  const hint = element("span", { class: "hint" }, "Press − or + on a tag for less or more of it.");
  redraw($("choices"), chips.length ? chips : [hint], $("undo"));
  $("choices").scrollTop = $("choices").scrollHeight;
  $("undo").ariaDisabled = !canUndo();
}

// A link may give items by id alone. They are then the first model's.
async function withTitles(state) {
  if (state.picks.every(({ title }) => title !== undefined)) return state;
  const titled = await call("titles", { items: state.picks.map(({ item }) => item) });
  const titleOf = (item) => titled.find((one) => one.item === item)?.title ?? "";
  return { ...state, picks: state.picks.map((one) => ({ ...one, title: one.title ?? titleOf(one.item) })) };
}

async function gather(opening) {
  // The server may have been given other models since the last time.
  const [{ models, limits }, state] = await Promise.all([call("info"), withTitles(opening)]);
  const outcomes = await Promise.all(models.map(({ events }, model) => ask(model, state, limits, events).catch((error) => error)));
  return { state, models, outcomes };
}

function showOutcomes({ state, models, outcomes }) {
  eventTypes = [...new Set(models.flatMap(({ events }) => events))];
  amendState(state);
  showChoices(state);
  if (outcomes.some((outcome) => outcome.attributes)) {
    showFilters(outcomes.flatMap((outcome) => outcome.attributes ?? []), state.where, actions.filter);
  }
  redraw($("recent"), recentLines(state.user, models, outcomes, actions), $("columns"));
  const rivalOf = (place) => models.length === 2 && outcomes[1 - place].items;
  const columns = models.map((model, place) => column(model, place, outcomes[place], rivalOf(place), actions));
  redraw($("columns"), columns, $("columns"));
}

function showLock(isLocked) {
  $("unlock").hidden = !isLocked;
  $("shop").hidden = isLocked;
  $("lock").hidden = isLocked || !token.get();
  $("token-note").textContent = isLocked && token.get() ? "That token was refused." : "";
  if (isLocked) $("token").focus();
}

async function show() {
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

async function search(query) {
  const critique = await suggestions.critiqueIn(query);
  return critique ? critiqueFromSearch(critique) : change({ query });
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
combobox($("liked"), {
  find: (text) => suggestions.titles(text, resetting("liked", () => "", actions.pick)),
  none: "No title is like that.",
});
combobox($("critique"), {
  find: (text) => suggestions.critiques(text, resetting("critique", () => "", actions.critique)),
  none: "Nothing is described like that. Try another word.",
});
$("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  search($("query").value.trim());
});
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
addEventListener("popstate", show);
show();
