// The whole state is in the URL. Critiques are "-name" or "+name", oldest first.

export function readState() {
  const params = new URLSearchParams(location.search);
  return {
    user: params.get("user") ?? "",
    query: params.get("q") ?? "",
    history: [...new Set(params.getAll("item"))],
    critiques: params.getAll("c").filter((critique) => /^[+-]./.test(critique)),
  };
}

export function writeState({ user, query, history: items, critiques }) {
  const params = new URLSearchParams();
  if (user) params.set("user", user);
  if (query) params.set("q", query);
  for (const item of items) params.append("item", item);
  for (const critique of critiques) params.append("c", critique);
  const search = params.size ? `?${params}` : "";
  if (search !== location.search) history.pushState(null, "", location.pathname + search);
}

// The latest word on a keyphrase stands. Earlier ones stay in the URL, for undo.
export function inForce(critiques) {
  const latest = new Map(critiques.map((critique) => [critique.slice(1), critique[0] === "+"]));
  return [...latest].map(([name, liked]) => ({ name, liked }));
}
