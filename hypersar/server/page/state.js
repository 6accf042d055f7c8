// The whole state is in the URL, and each action is an entry in the browser's history.
// An item is its id and its title together: another catalogue may use the id for something else.

export const PAGE_SIZE = 10;
export const EMPTY = { user: "", query: "", picks: [], critiques: [], where: {}, similar: null, count: PAGE_SIZE };

export const keyOf = ({ item, title }) => JSON.stringify([item, title]);
export const distinct = (list, key) => [...new Map(list.map((one) => [key(one), one])).values()];

export function readState() {
  const params = new URLSearchParams(location.search);
  const titles = params.getAll("title");
  const events = params.getAll("did");
  const pickAt = (item, place) => ({ item, title: titles[place], event: events[place] ?? "" });
  const said = params.getAll("c").filter((critique) => /^[+-]./.test(critique));
  return {
    user: params.get("user") ?? "",
    query: params.get("q") ?? "",
    picks: distinct(params.getAll("item").map(pickAt), keyOf),
    // The latest word on a keyphrase stands.
    critiques: distinct(said.map((text) => ({ name: text.slice(1), liked: text[0] === "+" })), (one) => one.name),
    where: readWhere(params.get("where")),
    similar: params.has("similar") ? { item: params.get("similar"), title: params.get("of") ?? "" } : null,
    count: Math.max(parseInt(params.get("n")) || PAGE_SIZE, 1),
  };
}

function readWhere(text) {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return {};
  }
}

function address({ user, query, picks, critiques, where, similar, count }) {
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
  if (similar) {
    params.set("similar", similar.item);
    params.set("of", similar.title);
  }
  if (count !== PAGE_SIZE) params.set("n", count);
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
