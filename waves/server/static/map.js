// Draws each <figure data-map="URL"> from a Map of waves/console/maps.py. There are no tiles.

import { call, complain } from "./console.js";

const STYLES = {
  sector: { weight: 1.5, fillOpacity: 0.14 },
  pipes: { weight: 1.5 },
  area: { weight: 5 },
  first: { weight: 8 },
  sensor: { weight: 2, radius: 7, fillOpacity: 1 },
};
const MARGINS = { paddingTopLeft: [48, 16], paddingBottomRight: [16, 24], animate: false };
// Past this many links, names would overlap, and tabbing would be slower than the list beside the map.
const FEW = 40;
const PLANE_WIDTH = 256;

function styleOf({ properties: { role, tone } }) {
  const ink = tone ?? (role === "sector" ? "water" : role);
  return { ...STYLES[role], className: `is-${ink}`, ...(["alarm", "caution"].includes(tone) && { fillOpacity: 0.45 }) };
}

// A model's x and y have any scale, so they are brought to one at which Leaflet's zoom levels make sense.
function planeOf(features) {
  const bounds = L.geoJSON(features).getBounds();
  const size = Math.max(bounds.getEast() - bounds.getWest(), bounds.getNorth() - bounds.getSouth()) || 1;
  const fit = (value, origin) => ((value - origin) * PLANE_WIDTH) / size;
  return ([x, y]) => L.latLng(fit(y, bounds.getSouth()), fit(x, bounds.getWest()));
}

function describe(layer, areFew) {
  const { role, label, href } = layer.feature.properties;
  const placing = role === "sector" && areFew ? { permanent: true, direction: "center", className: "name" } : { sticky: true };
  // Leaflet would put a sector's name on the first of its pipes.
  if (layer.feature.geometry.type === "MultiLineString") layer.getCenter = () => layer.getBounds().getCenter();
  // Leaflet takes a string for HTML, and an element as it is.
  if (label) layer.bindTooltip(Object.assign(document.createElement("span"), { textContent: label }), placing);
  if (!href) return;
  layer.on("click", () => location.assign(href));
  const shape = layer.getElement();
  shape.setAttribute("role", "link");
  shape.setAttribute("aria-label", label);
  shape.setAttribute("tabindex", areFew ? 0 : -1);
  shape.addEventListener("keydown", (event) => event.key === "Enter" && location.assign(href));
}

function wholeButton(title, show) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: "⤢", title, ariaLabel: title });
  button.addEventListener("click", show);
  const control = L.control({ position: "topleft" });
  control.onAdd = () => {
    const bar = L.DomUtil.create("div", "leaflet-bar");
    L.DomEvent.disableClickPropagation(bar);
    bar.append(button);
    return bar;
  };
  return control;
}

function draw(figure, { is_geographic, features }) {
  const ground = figure.querySelector(".ground");
  const map = L.map(ground, {
    crs: is_geographic ? L.CRS.EPSG3857 : L.CRS.Simple,
    minZoom: is_geographic ? 2 : -2,
    maxZoom: is_geographic ? 20 : 10,
    zoomSnap: 0.25,
    zoomControl: false,
    attributionControl: false,
    scrollWheelZoom: false,
  });
  // The wheel scrolls the page until the map is chosen.
  ground.addEventListener("focusin", () => map.scrollWheelZoom.enable());
  ground.addEventListener("focusout", () => map.scrollWheelZoom.disable());

  const shapes = L.geoJSON(features, {
    style: styleOf,
    pointToLayer: (_, place) => L.circleMarker(place),
    ...(!is_geographic && { coordsToLatLng: planeOf(features) }),
  });
  const layers = shapes.getLayers();
  for (const layer of layers) layer.options.interactive = Boolean(layer.feature.properties.label);
  const showWhole = () => map.fitBounds(shapes.getBounds(), MARGINS);
  const searched = layers.filter((layer) => ["area", "first"].includes(layer.feature.properties.role));
  const frame = () => {
    showWhole();
    if (searched.length) map.fitBounds(L.featureGroup(searched).getBounds().pad(0.4), { maxZoom: map.getZoom() + 3, animate: false });
  };
  frame();
  // As when a phone is turned. Its height alone changes whenever the address bar slides away.
  map.on("resize", ({ oldSize, newSize }) => oldSize.x === newSize.x || frame());
  shapes.addTo(map);
  const links = features.filter((each) => each.properties.href).length;
  for (const layer of layers) describe(layer, links <= FEW);

  L.control.zoom({ zoomInTitle: figure.dataset.zoomIn, zoomOutTitle: figure.dataset.zoomOut }).addTo(map);
  wholeButton(figure.dataset.whole, showWhole).addTo(map);
  if (is_geographic) L.control.scale({ imperial: false }).addTo(map);
  const shown = new Set(features.flatMap(({ properties }) => [properties.role, properties.tone]));
  for (const key of figure.querySelectorAll("[data-key]")) key.hidden = !shown.has(key.dataset.key);
}

async function load(figure) {
  try {
    const answer = await call("GET", figure.dataset.map);
    if (answer.features.length) return draw(figure, answer);
    figure.querySelector("figcaption").textContent = figure.dataset.empty;
  } catch (error) {
    complain(figure, error.message);
  }
  figure.querySelector(".ground").hidden = true;
}

document.querySelectorAll("[data-map]").forEach(load);
