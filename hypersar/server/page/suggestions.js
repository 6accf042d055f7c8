// What the typed letters could stand for, in any of the served models.

import { nameOf } from "./elements.js";
import { call, served } from "./server.js";
import { distinct, keyOf } from "./state.js";

const MOST = 8;
const EACH_IN_SEARCH = 5;

// The models take turns. An option's note names those that have it, unless all do.
async function complete(kind, text, key = String, spelt = String) {
  const { models, limits } = await served();
  if (text.length > limits.text_characters) return [];
  const listOf = (model, q) => call(`complete/${kind}?${new URLSearchParams({ q, model: model.number })}`);
  const lists = await Promise.all(models.map((model) => listOf(model, text)));
  const inTurn = Array.from({ length: MOST }, (_, place) => lists.flatMap((list) => list.slice(place, place + 1)));
  const described = distinct(inTurn.flat(), key).slice(0, MOST).map(async (value) => {
    const isIn = (list) => list.some((one) => key(one) === key(value));
    // A model may have it and yet have had others to offer first.
    const has = await Promise.all(models.map(async (model, n) => isIn(lists[n]) || isIn(await listOf(model, spelt(value)))));
    const having = models.filter((_, n) => has[n]);
    const note = having.length < models.length ? having.map(({ name }) => name).join(", ") : "";
    return { value, note, catalogue: having[0].catalogue };
  });
  return Promise.all(described);
}

// The server reads them, as `hypersar critique` does. The first model that knows them all decides.
async function parseCritiques(text) {
  const { models, limits } = await served();
  if (text.length > limits.text_characters) return [];
  const readings = await Promise.all(models.map(({ number }) => call("critiques", { model: number, text })));
  const reading = readings.find((own) => own.every(({ is_known }) => is_known)) ?? readings[0];
  return reading.map(({ keyphrase, liked, is_known }) => ({ name: keyphrase, liked, isKnown: is_known }));
}

export const wordsOf = ({ name, liked }) => `${liked ? "more" : "less"} ${name}`;

// "less pop" is a critique if pop is a keyphrase. "Less Than Jake" is a search.
export async function critiquesIn(text) {
  const said = await parseCritiques(text).catch(() => []);
  return said.every(({ liked, isKnown }) => isKnown && liked !== null) ? said : [];
}

export async function users(text, choose) {
  const found = await complete("users", text);
  return found.map(({ value, note }) => ({ text: value, note, choose: () => choose(value) }));
}

export async function titles(text, choose) {
  const found = await complete("titles", text, keyOf, ({ item, title }) => title.slice(0, 200) || item);
  return found.map(({ value, note, catalogue }) => ({ text: nameOf(value), note, choose: () => choose({ ...value, catalogue }) }));
}

// The last keyphrase is completed. With no word for less or more, it is offered both ways, and the box asks.
export async function critiques(text, choose) {
  const earlier = await parseCritiques(text);
  const last = earlier.pop() ?? { name: "", liked: null };
  if (!earlier.every(({ isKnown }) => isKnown)) return [];
  const isOpen = (earlier[0] ?? last).liked === null;
  const question = last.name ? isOpen && "Less or more? Choose one." : "Of what? Type a word, or choose one.";
  const options = (await complete("keyphrases", last.name)).flatMap(({ value, note }) =>
    (isOpen ? [false, true] : [null]).map((way) => {
      const said = [...earlier, { ...last, name: value }].map(({ name, liked }) => ({ name, liked: liked ?? way }));
      return { text: said.map(wordsOf).join(", "), note, question, choose: () => choose(said) };
    }),
  );
  return options.slice(0, MOST);
}

export async function searches(text, search, critique) {
  const [said, queries, items] = await Promise.all([
    parseCritiques(text).then(([first]) => (first && first.liked !== null ? critiques(text, critique) : [])),
    complete("queries", text),
    titles(text, ({ item, title }) => search(title || item)),
  ]);
  const past = queries.map(({ value }) => ({ text: value, choose: () => search(value) }));
  const kinds = { "adjust results": said, "past search": past, title: items };
  const options = Object.entries(kinds).flatMap(([note, found]) =>
    found.slice(0, EACH_IN_SEARCH).map((option) => ({ ...option, note })),
  );
  return distinct(options, (option) => option.text.toLowerCase());
}
