// The list of types, and the polling that keeps the page current. Users' text is only ever set as text.
import { askForToken, byId, json } from "./api.js";
import * as loads from "./loads.js";
import * as view from "./view.js";

const POLL_MILLISECONDS = 4000;
const COLOURS = ["#e2552c", "#2f6fed", "#0d9f78", "#9b4ddb", "#d6338a", "#c78500", "#0e9bbd"];

let types = [];
let chosen;
const linked = new URLSearchParams(location.hash.slice(1)).get("type");
let hasAsked = false;

function choose(type) {
  chosen = type.id;
  history.replaceState(null, "", `#${new URLSearchParams({ type: chosen })}`);
  for (const button of byId("types").querySelectorAll("button")) button.ariaPressed = button.value === chosen;
  view.show(type);
}

function entry(type) {
  const item = element(null, "li");
  const button = Object.assign(element(item, "button"), { value: type.id, ariaPressed: type.id === chosen, onclick: () => choose(type) });
  button.style.setProperty("--colour", type.colour);
  element(button, "i", "", "dot");
  element(button, "span", type.id, "name").title = type.id;
  element(button, "span", type.itemCount.toLocaleString("en"), "count");
  const days = new Set(type.extent?.temporal?.interval[0].map((time) => time.split("T")[0]));
  element(button, "small", [type.geometryType ?? "No geometry", [...days].join(" to ")].filter(Boolean).join(" · "));
  return item;
}

// Shows the wanted type if there is one of that name.
async function refreshTypes(wanted = chosen === undefined ? linked : undefined) {
  const before = types;
  try {
    types = (await json("collections")).collections.map((type, place) => ({ ...type, colour: COLOURS[place % COLOURS.length] }));
  } catch (error) {
    byId("types-note").textContent = [401, 403].includes(error.status) ? "These need a token that may read." : error.message;
    if (error.status === 401 && !hasAsked) askForToken();
    hasAsked = true;
    return;
  }
  byId("types-note").textContent = types.length ? "" : "There are none yet. Load a file to make one.";
  if (JSON.stringify(types) !== JSON.stringify(before)) {
    byId("types").replaceChildren(...types.map(entry));
    byId("type-names").replaceChildren(...types.map(({ id }) => new Option(id)));
  }
  const named = (name, among = types) => among.find(({ id }) => id === name);
  const next = named(wanted) ?? (named(chosen) ? undefined : types.find((type) => type.extent?.spatial) ?? types[0]);
  if (next) choose(next);
  else if (JSON.stringify(named(chosen)) !== JSON.stringify(named(chosen, before))) view.refresh();
}

async function refreshHealth() {
  const [text, className] = await fetch("health").then(({ ok }) => (ok ? ["ready", "good"] : ["not ready", "warn"]), () => ["offline", "bad"]);
  Object.assign(byId("health"), { textContent: text, className });
}

async function poll() {
  if (!document.hidden) await Promise.all([refreshHealth(), refreshTypes(), loads.refresh()]);
  setTimeout(poll, POLL_MILLISECONDS);
}

loads.takeFiles(refreshTypes);
poll();
