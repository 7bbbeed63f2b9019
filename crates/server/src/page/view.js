// The features of the chosen type: those in view on the map, or a table if the type has no geometry.
import { byId, counted, json, request } from "./api.js";

const MOST_ON_MAP = 10000;
const MOST_IN_TABLE = 200;

const map = L.map("map", { preferCanvas: true, worldCopyJump: true, minZoom: 2, maxZoom: 18, zoomControl: false, fadeAnimation: false });
map.setView([25, 10], 2).attributionControl.setPrefix("Leaflet");
L.control.zoom({ position: "topright" }).addTo(map);
L.control.scale({ position: "bottomright", imperial: false }).addTo(map);
const shade = (name) => getComputedStyle(document.body).getPropertyValue(name);
json("assets/land.json").then((land) => drawLand(map, land, { coast: shade("--coast"), fill: shade("--land") }));

let type, layer, pending;
let filter = "";

function itemsPath(more) {
  const parameters = new URLSearchParams({ ...more, ...(filter && { filter }) });
  if (type.geometryType) {
    const view = map.getBounds();
    const [west, east] = view.getEast() - view.getWest() >= 360
      ? [-180, 180]
      : [view.getWest(), view.getEast()].map((lon) => L.Util.wrapNum(lon, [-180, 180], true));
    parameters.set("strict-bbox", [west, Math.max(view.getSouth(), -90), east, Math.min(view.getNorth(), 90)]);
  }
  return `collections/${encodeURIComponent(type.id)}/items?${parameters}`;
}

const textOf = (value) => (value === null ? null : typeof value === "object" ? JSON.stringify(value) : String(value));

function showTable(columns, rows) {
  const table = element(null, "table");
  const head = element(table, "tr");
  ["id", ...columns].forEach((name) => element(head, "th", name));
  for (const [, ...values] of rows) {
    const row = element(table, "tr");
    values.forEach((value) => element(row, "td", value ?? "null", value === null ? "null" : ""));
  }
  byId("table").replaceChildren(table);
}

function draw({ features, numberMatched, links }) {
  const columns = Object.keys(features[0]?.properties ?? {});
  const rows = features.map(({ geometry, id, properties }) => [geometry, id, ...columns.map((name) => textOf(properties[name]))]);
  layer?.remove();
  if (type.geometryType) layer = new Features(rows, columns, type.colour).addTo(map);
  else showTable(columns, rows);
  byId("table").hidden = Boolean(type.geometryType) || rows.length === 0;
  const all = numberMatched === undefined ? "many features" : counted(numberMatched, "feature");
  const share = links.some(({ rel }) => rel === "next") ? `The first ${rows.length.toLocaleString("en")} of ${all}` : all;
  byId("in-view").textContent = type.geometryType ? `${share} in view` : share;
}

export async function refresh() {
  if (!type) return;
  pending?.abort();
  const { signal } = (pending = new AbortController());
  try {
    draw(await json(itemsPath({ limit: type.geometryType ? MOST_ON_MAP : MOST_IN_TABLE }), { signal }));
    byId("filter-error").textContent = "";
  } catch (error) {
    if (signal.aborted) return;
    draw({ features: [], numberMatched: 0, links: [] });
    byId("in-view").textContent = "Nothing is shown";
    byId("filter-error").textContent = error.message;
  }
}

async function suggestFilter({ id }) {
  const { properties } = await json(`collections/${encodeURIComponent(id)}/queryables`);
  const tests = { number: "> 10", integer: "> 10", string: "LIKE 'A%'" };
  const plain = Object.entries(properties).filter(([name, { type, format }]) => tests[type] && !format && /^\w+$/.test(name));
  const examples = ["number", "string"].map((kind) => plain.findLast(([, { type }]) => tests[type] === tests[kind]));
  const example = examples.filter(Boolean).map(([name, { type }]) => `${name} ${tests[type]}`).join(" AND ");
  if (type.id === id && example) byId("filter").placeholder = `Such as ${example}`;
}

export function show(chosen) {
  type = chosen;
  filter = byId("filter").value = "";
  byId("filter").placeholder = "A filter, in ECQL";
  byId("search").hidden = byId("status").hidden = false;
  byId("status").style.setProperty("--colour", type.colour);
  byId("in-view").textContent = "Reading…";
  map.closePopup();
  const [west, south, east, north] = type.extent?.spatial?.bbox[0] ?? [];
  if (west !== undefined) map.fitBounds([[south, west], [north, east]], { padding: [70, 70], maxZoom: 9, animate: false });
  refreshSoon();
  suggestFilter(type).catch(() => {});
}

let timer;
function refreshSoon() {
  clearTimeout(timer);
  timer = setTimeout(refresh, 120);
}

map.on("moveend", () => type?.geometryType && refreshSoon());
byId("search").onsubmit = (event) => {
  event.preventDefault();
  filter = byId("filter").value.trim();
  map.closePopup();
  refresh();
};

// A link could not carry the token.
byId("download").onchange = async ({ target }) => {
  const [f, { id }] = [target.value, type];
  target.value = "";
  try {
    const href = URL.createObjectURL(await (await request(itemsPath({ f }))).blob());
    Object.assign(element(null, "a"), { href, download: `${id}.${f === "shp" ? "shp.zip" : f}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  } catch (error) {
    byId("filter-error").textContent = error.message;
  }
};
