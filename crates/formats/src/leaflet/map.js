const blocks = (selector) => Array.from(document.querySelectorAll(selector), (block) => JSON.parse(block.textContent));
const [type] = blocks("script.type");
const features = blocks("script.features").flat();
const map = L.map("map", { preferCanvas: true, worldCopyJump: true, minZoom: 1, maxZoom: 20 });

const layer = new Features(features, type.columns, "#c2410c");
if (layer.extent.isValid()) map.fitBounds(layer.extent, { padding: [30, 30], maxZoom: 12 });
else map.fitWorld();
drawLand(map, blocks("#land")[0], { coast: "#a9b4ba", fill: "#f6f4ee" });
layer.addTo(map);
L.control.scale().addTo(map);

document.title = type.name;
const summary = L.control({ position: "topright" });
summary.onAdd = () => {
  const box = element(null, "div", "", "summary leaflet-bar");
  element(box, "b", type.name);
  element(box, "div", `${features.length.toLocaleString()} feature${features.length === 1 ? "" : "s"}`);
  if (layer.unplaced > 0) element(box, "div", `${layer.unplaced.toLocaleString()} with no position`);
  return box;
};
summary.addTo(map);
