// Put the page's state to one model, less whatever that model does not have.

import { isCounted } from "./filters.js";
import { call, Refusal } from "./server.js";
import { countOf, isFrom, keyOf } from "./state.js";

const RECENT = 5;
const STAND_INS = 3;
// With an offset, it does not count as another search in the server's metrics.
const SIDE_REQUEST = { k: 1, offset: 1 };

// Gives the state's items the titles that they have now. One of no known catalogue is the first model's.
export async function retitled(state, models) {
  const items = state.similar ? [...state.picks, state.similar] : state.picks;
  if (!items.length) return state;
  const known = await Promise.all(models.map((model) => titlesOf(items, model)));
  const now = (old) => {
    const found = known.flat().filter(({ item }) => item === old.item);
    const own = found.find((one) => keyOf(one) === keyOf(old)) ?? found.find((one) => isFrom(old, one));
    return { ...old, title: old.title ?? "", ...(own ?? (!old.catalogue.length && found[0])) };
  };
  return { ...state, picks: state.picks.map(now), similar: state.similar && now(state.similar) };
}

const ownedBy = ({ catalogue }, items) => items.map((one) => ({ ...one, catalogue }));

async function titlesOf(items, model) {
  const ids = items.map(({ item }) => item);
  return ids.length ? ownedBy(model, await call("titles", { model: model.number, items: ids })) : [];
}

export async function ask(model, state, limits) {
  const { user, query, picks, critiques, similar } = state;
  const { number, events } = model;
  if (query.length > limits.text_characters) {
    const most = limits.text_characters.toLocaleString("en");
    throw new Refusal(`That search is too long: the limit is ${most} characters.`);
  }
  const items = similar ? [similar] : picks;
  const [titled, known, attributes, recent] = await Promise.all([
    titlesOf(items, model),
    critiques.length ? call("keyphrases", { model: number, keyphrases: critiques.map(({ name }) => name) }) : [],
    call(`attributes?model=${number}`),
    user ? call("recent", { model: number, user, k: RECENT }) : null,
  ]);
  const has = (one) => titled.some((own) => own.item === one.item && (own.title === one.title || isFrom(one, model)));
  const isOffered = (name) => attributes.some((one) => one.name === name);
  const named = (liked) => critiques.filter((c) => c.liked === liked && known.includes(c.name)).map((c) => c.name);
  const where = Object.fromEntries(Object.entries(state.where).filter(([name]) => isOffered(name)));
  const sortedBy = similar ? "" : state.sort.replace(/^-/, "");
  const history = picks.filter(has).map(({ item, event }) => (events.includes(event) ? { item, event } : item));
  const rank = async (shape) => {
    const body = { model: number, like: named(true), dislike: named(false), ...shape };
    if (!similar) return call("recommend", { ...body, user, query, history });
    return has(similar) ? call("similar", { ...body, item: similar.item }) : {};
  };
  // Every model goes as deep as any is shown, for comparing. One more tells whether there are more.
  const k = Math.min(Math.max(countOf(state, number), ...state.counts) + 1, limits.k);
  const counted = attributes.filter(isCounted).map(({ name }) => name).slice(0, limits.facets);
  const lacking = items.filter((item) => !has(item));
  const [answer, instead, ...widened] = await Promise.all([
    rank({ where, k, sort: isOffered(sortedBy) ? state.sort : null, facets: counted, explain: true }),
    lacking.length ? standIns(model, lacking[0]) : [],
    // A menu counts what each of its values would give, and so leaves its own choice out.
    ...counted.filter((name) => name in where).map((name) => rank({ ...SIDE_REQUEST, where: { ...where, [name]: undefined }, facets: [name] })),
  ]);
  const unused = [
    ...critiques.filter(({ name }) => !known.includes(name)).map(({ name }) => `Nothing here is described as “${name}”`),
    ...picks.filter(({ event }) => event && !events.includes(event)).map(({ event }) => `This log has no “${event}”`),
    ...[...Object.keys(state.where), sortedBy].filter((name) => name && !isOffered(name)).map((name) => `Nothing here has a “${name}”`),
  ];
  return {
    items: ownedBy(model, answer.items ?? []),
    total: answer.total,
    isSearch: answer.is_search,
    facets: Object.assign({}, ...[answer, ...widened].map(({ facets }) => facets)),
    remarks: [...(answer.remarks ?? []), ...unused.map((text) => `${text}, so that was not used.`)],
    isNotable: Boolean(answer.is_search && (!answer.total || Object.keys(answer.hidden_by).length)),
    lacking,
    instead,
    attributes,
    recent: recent && { ...recent, items: ownedBy(model, recent.items) },
  };
}

// The model's titles that are like one that it lacks, or else its popular ones.
async function standIns(model, item) {
  const complete = (q) => call(`complete/titles?${new URLSearchParams({ q, model: model.number })}`);
  const alike = await complete(item.title);
  return ownedBy(model, (alike.length ? alike : await complete("")).slice(0, STAND_INS));
}
