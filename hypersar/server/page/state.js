// The whole state is in the URL, and each action is an entry in the browser's history.
// An item is its id, its title, and the signature of the catalogue that it came from.

export const PAGE_SIZE = 10;
// `counts` has, for each model, how many of its results are shown.
export const EMPTY = { user: "", query: "", picks: [], critiques: [], where: {}, sort: "", similar: null, counts: [] };

export const keyOf = ({ item, title }) => JSON.stringify([item, title]);
export const distinct = (list, key) => [...new Map(list.map((one) => [key(one), one])).values()];
export const countOf = ({ counts }, model) => counts[model] ?? PAGE_SIZE;
export const isFrom = (item, model) => item.catalogue.some((part) => model.catalogue.includes(part));

export function readState() {
  const params = new URLSearchParams(location.search);
  const titles = params.getAll("title");
  const events = params.getAll("did");
  const catalogues = params.getAll("in").map((text) => text.split(".").filter(Boolean));
  const itemAt = (item, title, place) => ({ item, title, catalogue: catalogues[place] ?? [] });
  const picks = params.getAll("item").map((item, n) => ({ ...itemAt(item, titles[n], n), event: events[n] ?? "" }));
  const said = params.getAll("c").filter((critique) => /^[+-]./.test(critique));
  return {
    user: params.get("user") ?? "",
    query: params.get("q") ?? "",
    picks: distinct(picks, keyOf),
    // The latest word on a keyphrase stands.
    critiques: distinct(said.map((text) => ({ name: text.slice(1), liked: text[0] === "+" })), (one) => one.name),
    where: readWhere(params.get("where")),
    sort: params.get("sort") ?? "",
    similar: params.has("similar") ? itemAt(params.get("similar"), params.get("of"), picks.length) : null,
    counts: params.getAll("n").map((text) => Math.max(parseInt(text) || PAGE_SIZE, 1)),
  };
}

function readWhere(text) {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return {};
  }
}

function address({ user, query, picks, critiques, where, sort, similar, counts }) {
  const params = new URLSearchParams();
  if (user) params.set("user", user);
  if (query) params.set("q", query);
  for (const { item, title, event } of picks) {
    params.append("item", item);
    params.append("title", title ?? "");
    if (picks.some((one) => one.event)) params.append("did", event ?? "");
  }
  for (const { name, liked } of critiques) params.append("c", (liked ? "+" : "-") + name);
  if (Object.keys(where).length) params.set("where", JSON.stringify(where));
  if (sort) params.set("sort", sort);
  if (similar) {
    params.set("similar", similar.item);
    params.set("of", similar.title ?? "");
  }
  for (const { catalogue } of similar ? [...picks, similar] : picks) params.append("in", catalogue.join("."));
  for (const count of counts) params.append("n", count);
  return location.pathname + (params.size ? `?${params}` : "");
}

export function writeState(state) {
  if (address(state) !== address(readState())) history.pushState({ canUndo: true }, "", address(state));
}

export const amendState = (state) => history.replaceState(history.state, "", address(state));

// Going back takes a moment, in which a second press could leave the page.
let undoing = false;
addEventListener("popstate", () => (undoing = false));
export const canUndo = () => Boolean(history.state?.canUndo);

export function undo() {
  if (undoing || !canUndo()) return;
  undoing = true;
  history.back();
}
