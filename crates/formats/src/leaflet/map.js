"use strict";
const COLOUR = "#c2410c";
// How near a click must be to a point, in pixels.
const REACH = 8;

const blocks = (selector) => Array.from(document.querySelectorAll(selector), (block) => JSON.parse(block.textContent));
const [type] = blocks("script.type");
// Each is [geometry, id, ...values].
const features = blocks("script.features").flat();
const map = L.map("map", { preferCanvas: true, worldCopyJump: true, minZoom: 1, maxZoom: 20 });

function element(parent, tag, text, className) {
  const child = L.DomUtil.create(tag, className, parent);
  child.textContent = text ?? "";
  return child;
}

// The outlines are TopoJSON: arcs of steps on a grid, which the rings share.
function landPolygons() {
  const [{ arcs, objects, transform: { scale, translate } }] = blocks("#land");
  const lines = arcs.map((arc) => {
    let x = 0, y = 0;
    return arc.map(([dx, dy]) => [(y += dy) * scale[1] + translate[1], (x += dx) * scale[0] + translate[0]]);
  });
  const ring = (indexes) => {
    const places = indexes.flatMap((index) => (index < 0 ? [...lines[~index]].reverse() : lines[index]));
    // A ring that crosses the antimeridian goes on past it, and one that never comes back surrounds the South Pole.
    let last = places[0][1];
    const joined = places.map(([lat, lon]) => [lat, (last = lon + 360 * Math.round((last - lon) / 360))]);
    return Math.abs(last - places[0][1]) > 180 ? [...joined, [-90, last], [-90, places[0][1]]] : joined;
  };
  const polygons = objects.land.geometries.flatMap((land) => land.arcs).map((rings) => rings.map(ring));
  const shifted = (by) => polygons.map((rings) => rings.map((places) => places.map(([lat, lon]) => [lat, lon + by])));
  return [-360, 0, 360].flatMap(shifted);
}

// One popup turns through all the features under a click.
function showPopup(place, found) {
  const content = element(null, "div");
  const pager = element(content, "nav");
  const table = element(content, "table");
  let shown = 0;
  const [back, count, forward] = [element(pager, "button", "‹"), element(pager, "span"), element(pager, "button", "›")];
  const turn = (step) => {
    shown = (shown + step + found.length) % found.length;
    count.textContent = ` ${(shown + 1).toLocaleString()} of ${found.length.toLocaleString()} here `;
    table.replaceChildren();
    ["id", ...type.columns].forEach((name, index) => {
      const [row, value] = [element(table, "tr"), found[shown][index + 1]];
      element(row, "th", name);
      element(row, "td", value ?? "null", value === null ? "null" : "");
    });
  };
  [back.onclick, forward.onclick] = [() => turn(-1), () => turn(1)];
  pager.hidden = found.length === 1;
  turn(0);
  map.openPopup(content, place, { minWidth: 300, maxWidth: 420, maxHeight: 380, autoPanPadding: [56, 12] });
}

// A layer for each point would be too slow, so points are kept as pixels at zoom 0 and painted onto tiles.
const points = [];
const shapes = [];
const extent = L.latLngBounds([]);
function add(geometry, feature) {
  if (geometry.type === "GeometryCollection") {
    geometry.geometries.forEach((member) => add(member, feature));
  } else if (geometry.type.endsWith("Point")) {
    for (const [lon, lat] of geometry.type === "Point" ? [geometry.coordinates] : geometry.coordinates) {
      if (lat === undefined) continue;
      const { x, y } = map.project([lat, lon], 0);
      points.push({ x, y, feature });
      extent.extend([lat, lon]);
    }
  } else if (geometry.coordinates.flat(2).length > 0) {
    const shape = L.GeoJSON.geometryToLayer(geometry, { color: COLOUR, weight: 1.5, bubblingMouseEvents: false });
    shapes.push(shape.on("click", (event) => clickPoint(event) || showPopup(event.latlng, [feature])));
    extent.extend(shape.getBounds());
  }
}

const PointTiles = L.GridLayer.extend({
  createTile({ x: column, y: row, z: zoom }) {
    const [size, scale, density] = [this.getTileSize().x, 2 ** zoom, window.devicePixelRatio];
    const tile = element(null, "canvas");
    tile.width = tile.height = size * density;
    const radius = points.length < 5000 || zoom > 7 ? 4 : zoom > 4 ? 2.5 : 1.25;
    const pen = tile.getContext("2d");
    pen.scale(density, density);
    Object.assign(pen, { fillStyle: COLOUR, strokeStyle: "#fff", globalAlpha: 0.8 });
    const painted = new Set();
    for (const point of points) {
      const x = point.x * scale - column * size, y = point.y * scale - row * size;
      if (x < -REACH || y < -REACH || x > size + REACH || y > size + REACH) continue;
      const pixel = Math.round(x) * 2 * size + Math.round(y);
      if (painted.has(pixel)) continue;
      painted.add(pixel);
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fill();
      if (radius > 3) pen.stroke();
    }
    return tile;
  },
});

// Nearest first.
function pointsNear(place) {
  const [{ x, y }, reach] = [map.project(place.wrap(), 0), REACH / 2 ** map.getZoom()];
  const distance = (point) => (point.x - x) ** 2 + (point.y - y) ** 2;
  return points.filter((point) => distance(point) <= reach ** 2).sort((a, b) => distance(a) - distance(b));
}

function clickPoint({ latlng }) {
  const near = pointsNear(latlng);
  if (near.length === 0) return false;
  const place = map.unproject([near[0].x, near[0].y], 0);
  showPopup([place.lat, place.lng + latlng.lng - latlng.wrap().lng], [...new Set(near.map((point) => point.feature))]);
  return true;
}

let unplaced = 0;
for (const feature of features) {
  const before = points.length + shapes.length;
  if (feature[0]) add(feature[0], feature);
  if (points.length + shapes.length === before) unplaced += 1;
}
if (extent.isValid()) map.fitBounds(extent, { padding: [30, 30], maxZoom: 12 });
else map.fitWorld();

map.createPane("land").style.zIndex = 100;
map.createPane("points").style.cssText = "z-index: 450; pointer-events: none";
const landStyle = { pane: "land", interactive: false, color: "#a9b4ba", weight: 1, fillColor: "#f6f4ee", fillOpacity: 1 };
landPolygons().forEach((rings) => L.polygon(rings, landStyle).addTo(map));
shapes.forEach((shape) => shape.addTo(map));
new PointTiles({ pane: "points", maxZoom: 20 }).addTo(map);
map.on("click", clickPoint);
map.on("mousemove", L.Util.throttle(({ latlng }) => {
  map.getContainer().classList.toggle("over-point", pointsNear(latlng).length > 0);
}, 100));
map.attributionControl.addAttribution("Land: Natural Earth, through world-atlas");
L.control.scale().addTo(map);

document.title = type.name;
const summary = L.control({ position: "topright" });
summary.onAdd = () => {
  const box = element(null, "div", "", "summary leaflet-bar");
  element(box, "b", type.name);
  element(box, "div", `${features.length.toLocaleString()} feature${features.length === 1 ? "" : "s"}`);
  if (unplaced > 0) element(box, "div", `${unplaced.toLocaleString()} with no position`);
  return box;
};
summary.addTo(map);
