import { inForce, readState, writeState } from "./state.js";
import { button, column, element, failure, nameOf } from "./view.js";

const $ = (id) => document.getElementById(id);
let models = null;
let latest = 0;

async function call(path, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : {};
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server did not answer.");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.detail ?? `The server answered ${response.status}.`);
  return answer;
}

function change(changes) {
  writeState({ ...readState(), user: $("user").value.trim(), query: $("query").value.trim(), ...changes });
  show();
}

function critique(name, liked) {
  const { critiques } = readState();
  if (inForce(critiques).some((old) => old.name === name && old.liked === liked)) return;
  change({ critiques: [...critiques, (liked ? "+" : "-") + name] });
  // The button that had the focus is about to be replaced.
  $("columns").focus({ preventScroll: true });
}

function showCritiques({ critiques }) {
  const chips = inForce(critiques).map(({ name, liked }) => {
    const text = `${liked ? "more" : "less"} ${name}`;
    const remove = () => change({ critiques: critiques.filter((old) => old.slice(1) !== name) });
    return button(`${text} ×`, `Remove ${text}`, remove, liked ? "liked" : "disliked");
  });
  const hint = element("span", { class: "hint" }, "Click a keyphrase for less of it, or its + for more.");
  $("critiques").replaceChildren(...(chips.length ? chips : [hint]));
  $("undo").disabled = !critiques.length;
}

function showHistory({ history }, titled) {
  const names = new Map(titled.map((found) => [found.item, nameOf(found)]));
  const chips = history.map((item) => {
    const name = names.get(item) ?? item;
    const remove = () => change({ history: history.filter((other) => other !== item) });
    return button(`${name} ×`, `Remove ${name}`, remove, "liked");
  });
  $("history").replaceChildren(...chips);
}

async function fetchColumns({ user, query, history, critiques }) {
  models ??= (await call("info")).models;
  const named = (liked) => inForce(critiques).filter((c) => c.liked === liked).map((c) => c.name);
  const request = { user, query, history, like: named(true), dislike: named(false), explain: true };
  const outcomes = await Promise.allSettled(models.map((_, model) => call("recommend", { ...request, model })));
  return outcomes.map((outcome, place) => column(models[place], outcome, critique, show));
}

async function show() {
  const state = readState();
  const turn = ++latest;
  $("user").value = state.user;
  $("query").value = state.query;
  showCritiques(state);
  $("status").textContent = "Loading…";
  $("columns").setAttribute("aria-busy", "true");
  const [columns, titled] = await Promise.all([
    fetchColumns(state).catch((error) => [failure(error.message, show)]),
    state.history.length ? call("titles", { items: state.history }).catch(() => []) : [],
  ]);
  if (turn !== latest) return;
  showHistory(state, titled);
  $("columns").replaceChildren(...columns);
  $("columns").setAttribute("aria-busy", "false");
  $("status").textContent = "";
}

function complete(input, kind, draw) {
  const update = async () => {
    const text = input.value;
    const found = await call(`complete/${kind}?q=${encodeURIComponent(text)}`).catch(() => []);
    if (text === input.value) draw(found, text);
  };
  input.addEventListener("input", update);
  input.addEventListener("focus", update, { once: true });
}

const options = (id) => (found) => $(id).replaceChildren(...found.map((value) => element("option", { value })));

function pick({ item }) {
  $("liked").value = "";
  $("liked").focus();
  $("suggestions").replaceChildren();
  change({ history: [...new Set([...readState().history, item])] });
}

complete($("query"), "keyphrases", options("keyphrases"));
complete($("user"), "users", options("users"));
complete($("liked"), "titles", (found, text) => {
  const chips = found.map((one) => button(nameOf(one), `Add ${nameOf(one)}`, () => pick(one)));
  const none = element("span", { class: "hint" }, "No title has that text.");
  $("suggestions").replaceChildren(...(!text.trim() ? [] : chips.length ? chips : [none]));
});
$("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  change({});
});
$("add").addEventListener("submit", async (event) => {
  event.preventDefault();
  const text = $("liked").value.trim();
  const [first] = text ? await call(`complete/titles?q=${encodeURIComponent(text)}`).catch(() => []) : [];
  if (first) pick(first);
});
$("undo").addEventListener("click", () => change({ critiques: readState().critiques.slice(0, -1) }));
addEventListener("popstate", show);
show();
