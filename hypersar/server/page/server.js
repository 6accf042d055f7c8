// Calls to the API, with the token and a time limit.

const PATIENCE_MS = 8000;
const TOKEN = "hypersar-token";

// The server understood and said no, so asking again would not help.
export class Refusal extends Error {}
export class Locked extends Error {}

export const token = {
  get: () => localStorage.getItem(TOKEN),
  set: (value) => localStorage.setItem(TOKEN, value),
  forget: () => localStorage.removeItem(TOKEN),
};

export async function call(path, body) {
  const headers = { "Content-Type": "application/json" };
  if (token.get()) headers.Authorization = `Bearer ${token.get()}`;
  const options = { headers, signal: AbortSignal.timeout(PATIENCE_MS), cache: "no-store" };
  if (body) Object.assign(options, { method: "POST", body: JSON.stringify(body) });
  let response, answer;
  try {
    response = await fetch(path, options);
    if (response.status < 500) answer = await response.json();
  } catch {
    throw new Error("The server did not answer.");
  }
  if (response.ok) return answer;
  if (response.status === 401) throw new Locked("The server needs its token.");
  throw answer?.detail ? new Refusal(answer.detail) : new Error(`The server failed (${response.status}).`);
}

// The server may have been given other models since the last time.
export async function served() {
  const { models, limits } = await call("info");
  return { limits, models: models.map((model, number) => ({ ...model, number })) };
}
