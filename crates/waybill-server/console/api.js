// The admin API. The browser keeps only a session's token, and in no cookie, so no other page can make it send one.

const KEY = "waybill-session";

export class Refusal extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.detail);
    this.problem = problem;
  }
}

/** @type {User} */
export const user = { name: "", role: "viewer" };
export const mayAct = () => user.role !== "viewer";

/** @type {(path: string, init?: RequestInit, token?: string | null) => Promise<Response>} */
export async function request(path, init = {}, token = localStorage.getItem(KEY)) {
  const headers = token ? { authorization: `Bearer ${token}` } : undefined;
  const response = await fetch(`api/v1/${path}`, { ...init, headers }).catch(() => {
    const doubt = init.method ? ", so the outcome is unknown" : "";
    throw new Error(`the broker did not answer${doubt}`);
  });
  if (response.ok) return response;
  if (response.status === 401 && user.name) location.reload();
  throw new Refusal(await response.json().catch(() => ({ status: response.status, detail: response.statusText })));
}

/** @type {(values: Query) => string} Empty values are left out. */
export function query(values) {
  const given = Object.entries(values).filter(([, value]) => value || value === 0);
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

/** @type {<T>(path: string, values?: Query) => Promise<T>} */
export const get = async (path, values = {}) => (await request(path + query(values))).json();

/** @type {<T>(path: string, body?: object) => Promise<T>} */
export const post = async (path, body = {}) => (await request(path, { method: "POST", body: JSON.stringify(body) })).json();

/** @type {(id: string) => string} */
export const itemPath = (id) => `items/${encodeURIComponent(id)}`;

/** @param {string} code */
export async function redeem(code) {
  const response = await request("session", { method: "POST", body: JSON.stringify({ code }) }, null);
  localStorage.setItem(KEY, (await response.json()).token);
}

/** @param {string} token A user's own token, which is used once and not kept. */
export async function signIn(token) {
  await redeem((await (await request("sign-in-codes", { method: "POST" }, token)).json()).code);
}

/** False if nobody is signed in. */
export async function recognize() {
  if (!localStorage.getItem(KEY)) return false;
  try {
    Object.assign(user, await get("session"));
    return true;
  } catch (error) {
    if (error instanceof Refusal && error.problem.status === 401) return false;
    throw error;
  }
}

export async function signOut() {
  await request("session", { method: "DELETE" }).finally(() => localStorage.removeItem(KEY));
  location.reload();
}
