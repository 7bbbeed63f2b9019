// The land and the features on a Leaflet map, for the exported page and for the service's.
"use strict";
// How near a click must be to a point, in pixels.
const REACH = 8;

function element(parent, tag, text, className) {
  const child = L.DomUtil.create(tag, className, parent);
  child.textContent = text ?? "";
  return child;
}

// The outlines are TopoJSON: arcs of steps on a grid, which the rings share.
function landPolygons({ arcs, objects, transform: { scale, translate } }) {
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

function drawLand(map, outlines, { coast, fill }) {
  map.createPane("land").style.zIndex = 100;
  const style = { pane: "land", interactive: false, color: coast, weight: 1, fillColor: fill, fillOpacity: 1 };
  landPolygons(outlines).forEach((rings) => L.polygon(rings, style).addTo(map));
  map.attributionControl.addAttribution("Land: Natural Earth, through world-atlas");
}

// One popup turns through all the features under a click.
function showPopup(map, place, columns, found) {
  const content = element(null, "div");
  const pager = element(content, "nav");
  const table = element(content, "table");
  let shown = 0;
  const [back, count, forward] = [element(pager, "button", "‹"), element(pager, "span"), element(pager, "button", "›")];
  const turn = (step) => {
    shown = (shown + step + found.length) % found.length;
    count.textContent = ` ${(shown + 1).toLocaleString()} of ${found.length.toLocaleString()} here `;
    table.replaceChildren();
    ["id", ...columns].forEach((name, index) => {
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
const PointTiles = L.GridLayer.extend({
  createTile({ x: column, y: row, z: zoom }) {
    const { points, colour } = this.options;
    const [size, scale, density] = [this.getTileSize().x, 2 ** zoom, window.devicePixelRatio];
    const tile = element(null, "canvas");
    tile.width = tile.height = size * density;
    const radius = points.length < 5000 || zoom > 7 ? 4 : zoom > 4 ? 2.5 : 1.25;
    const pen = tile.getContext("2d");
    pen.scale(density, density);
    Object.assign(pen, { fillStyle: colour, strokeStyle: "#fff", globalAlpha: 0.8 });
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

// Each feature is [geometry, id, ...values], with a value for each of the columns.
const Features = L.LayerGroup.extend({
  initialize(features, columns, colour) {
    L.LayerGroup.prototype.initialize.call(this);
    Object.assign(this, { columns, colour, points: [], extent: L.latLngBounds([]), unplaced: 0 });
    for (const feature of features) {
      if (!feature[0] || this.place(feature[0], feature) === 0) this.unplaced += 1;
    }
    this.addLayer(new PointTiles({ pane: "points", maxZoom: 20, points: this.points, colour }));
    this.hover = L.Util.throttle(({ latlng }) => {
      this._map?.getContainer().classList.toggle("over-point", this.pointsNear(latlng).length > 0);
    }, 100);
  },

  beforeAdd(map) {
    (map.getPane("points") ?? map.createPane("points")).style.cssText = "z-index: 450; pointer-events: none";
  },

  getEvents() {
    return { click: this.clickPoint, mousemove: this.hover };
  },

  // Gives the number of points and shapes that the geometry has.
  place(geometry, feature) {
    if (geometry.type === "GeometryCollection") {
      return geometry.geometries.reduce((count, member) => count + this.place(member, feature), 0);
    }
    if (geometry.type.endsWith("Point")) {
      const all = geometry.type === "Point" ? [geometry.coordinates] : geometry.coordinates;
      const places = all.filter((place) => place.length > 1).map(([lon, lat]) => L.latLng(lat, lon));
      for (const place of places) {
        const { x, y } = L.CRS.EPSG3857.latLngToPoint(place, 0);
        this.points.push({ x, y, feature });
        this.extent.extend(place);
      }
      return places.length;
    }
    if (geometry.coordinates.flat(2).length === 0) return 0;
    const shape = L.GeoJSON.geometryToLayer(geometry, { color: this.colour, weight: 1.5, bubblingMouseEvents: false });
    shape.on("click", (event) => this.clickPoint(event) || showPopup(this._map, event.latlng, this.columns, [feature]));
    this.addLayer(shape).extent.extend(shape.getBounds());
    return 1;
  },

  // Nearest first.
  pointsNear(place) {
    const [{ x, y }, reach] = [this._map.project(place.wrap(), 0), REACH / 2 ** this._map.getZoom()];
    const distance = (point) => (point.x - x) ** 2 + (point.y - y) ** 2;
    return this.points.filter((point) => distance(point) <= reach ** 2).sort((a, b) => distance(a) - distance(b));
  },

  clickPoint({ latlng }) {
    const near = this.pointsNear(latlng);
    if (near.length === 0) return false;
    const place = this._map.unproject([near[0].x, near[0].y], 0);
    const found = [...new Set(near.map((point) => point.feature))];
    showPopup(this._map, [place.lat, place.lng + latlng.lng - latlng.wrap().lng], this.columns, found);
    return true;
  },
});
