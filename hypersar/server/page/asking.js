// Put the page's state to one model, less whatever that model does not have.

import { call, Refusal } from "./server.js";
import { keyOf } from "./state.js";

const RECENT = 5;
const STAND_INS = 3;

export async function ask(model, state, limits, events) {
  const { user, query, picks, critiques, similar } = state;
  if (query.length > limits.text_characters) {
    const most = limits.text_characters.toLocaleString("en");
    throw new Refusal(`That search is too long: the limit is ${most} characters.`);
  }
  const items = similar ? [similar] : picks;
  const [titled, known, attributes, recent] = await Promise.all([
    items.length ? call("titles", { model, items: items.map(({ item }) => item) }) : [],
    critiques.length ? call("keyphrases", { model, keyphrases: critiques.map(({ name }) => name) }) : [],
    call(`attributes?model=${model}`),
    user ? call("recent", { model, user, k: RECENT }) : null,
  ]);
  const has = (item) => titled.some((own) => keyOf(own) === keyOf(item));
  const isOffered = (name) => attributes.some((one) => one.name === name);
  const named = (liked) => critiques.filter((c) => c.liked === liked && known.includes(c.name)).map((c) => c.name);
  const k = Math.min(state.count, limits.k);
  const where = Object.fromEntries(Object.entries(state.where).filter(([name]) => isOffered(name)));
  // One more than is shown tells whether there are more.
  const shape = { model, where, k: Math.min(k + 1, limits.k), explain: true };
  const history = picks.filter(has).map(({ item, event }) => (events.includes(event) ? { item, event } : item));
  const lacking = items.filter((item) => !has(item));
  const [answer, instead] = await Promise.all([
    similar
      ? has(similar) && call("similar", { ...shape, item: similar.item })
      : call("recommend", { ...shape, user, query, history, like: named(true), dislike: named(false) }),
    lacking.length ? standIns(model, lacking[0]) : [],
  ]);
  const unused = [
    ...critiques.filter(({ name }) => !known.includes(name)).map(({ name }) => `Nothing here is described as “${name}”`),
    ...picks.filter(({ event }) => event && !events.includes(event)).map(({ event }) => `This log has no “${event}”`),
    ...Object.keys(state.where).filter((name) => !isOffered(name)).map((name) => `Nothing here has a “${name}”`),
  ];
  const found = answer.items ?? [];
  return {
    items: found.slice(0, k),
    hasMore: found.length > k,
    matchedNothing: Boolean(answer.is_search && !answer.matches),
    remarks: [...(answer.remarks ?? []), ...unused.map((text) => `${text}, so that was not used.`)],
    lacking,
    instead,
    attributes,
    recent,
  };
}

// The model's titles that are like one that it lacks, or else its popular ones.
async function standIns(model, item) {
  const complete = (q) => call(`complete/titles?${new URLSearchParams({ q, model })}`);
  const alike = await complete(item.title);
  return (alike.length ? alike : await complete("")).slice(0, STAND_INS);
}
