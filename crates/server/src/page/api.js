// Requests to the service, with the token if there is one.
export const byId = (id) => document.getElementById(id);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// A failure is thrown with the service's own message, and its status.
export async function request(path, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const reply = await fetch(path, { ...options, headers });
  if (reply.ok) return reply;
  const body = await reply.json().catch(() => ({}));
  throw Object.assign(new Error(body.error ?? `the service answered ${reply.status}`), { status: reply.status });
}

// A script's numbers would round a Long, so one that large stays text.
const exactly = (_, value, context) => (Number.isInteger(value) && !Number.isSafeInteger(value) && context?.source) || value;

export async function json(path, options) {
  return JSON.parse(await (await request(path, options)).text(), exactly);
}

export function askForToken() {
  byId("token").value = "";
  byId("token-dialog").returnValue = "";
  byId("token-dialog").showModal();
}

byId("token-button").textContent = sessionStorage.getItem("token") ? "Change token" : "Token";
byId("token-button").onclick = askForToken;
byId("token-dialog").onclose = ({ target: { returnValue } }) => {
  if (!returnValue) return;
  sessionStorage.setItem("token", returnValue === "use" ? byId("token").value.trim() : "");
  // Nothing that the last token could see stays on the page.
  location.reload();
};
