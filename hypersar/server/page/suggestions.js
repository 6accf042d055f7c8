// What the typed letters could stand for, in any of the served models.

import { nameOf } from "./elements.js";
import { call } from "./server.js";
import { distinct, keyOf } from "./state.js";

const MOST = 8;
const EACH_IN_SEARCH = 5;

// The models take turns. An option's note names those that have it, unless all do.
async function complete(kind, text, key = String) {
  const { models, limits } = await call("info");
  if (text.length > limits.text_characters) return [];
  const lists = await Promise.all(
    models.map((_, model) => call(`complete/${kind}?${new URLSearchParams({ q: text, model })}`)),
  );
  const inTurn = Array.from({ length: MOST }, (_, place) => lists.flatMap((list) => list.slice(place, place + 1)));
  return distinct(inTurn.flat(), key).slice(0, MOST).map((value) => {
    const having = models.filter((_, model) => lists[model].some((one) => key(one) === key(value)));
    return { value, note: having.length < models.length ? having.map(({ name }) => name).join(", ") : "" };
  });
}

export function parseCritique(text) {
  const [, verb, name] = /^(?:(less|more)(?:\s+|$))?(.*)$/is.exec(text);
  return { name, liked: verb ? verb.toLowerCase() === "more" : null };
}

export const wordsOf = ({ name, liked }) => `${liked ? "more" : "less"} ${name}`;

// "less pop" is a critique if pop is a keyphrase. "Less Than Jake" is a search.
export async function critiqueIn(text) {
  const { name, liked } = parseCritique(text);
  const offered = liked === null ? [] : await complete("keyphrases", name).catch(() => []);
  const same = offered.find(({ value }) => value.toLowerCase() === name.toLowerCase());
  return same && { name: same.value, liked };
}

export async function users(text, choose) {
  const found = await complete("users", text);
  return found.map(({ value, note }) => ({ text: value, note, choose: () => choose(value) }));
}

export async function titles(text, choose) {
  const found = await complete("titles", text, keyOf);
  return found.map(({ value, note }) => ({ text: nameOf(value), note, choose: () => choose(value) }));
}

// A bare keyphrase is offered both ways.
export async function critiques(text, choose) {
  const { name, liked } = parseCritique(text);
  const options = (await complete("keyphrases", name)).flatMap(({ value, note }) =>
    (liked === null ? [false, true] : [liked]).map((liked) => {
      const critique = { name: value, liked };
      return { text: wordsOf(critique), note, choose: () => choose(critique) };
    }),
  );
  return options.slice(0, MOST);
}

export async function searches(text, search, critique) {
  const [said, queries, items] = await Promise.all([
    parseCritique(text).liked === null ? [] : critiques(text, critique),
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
