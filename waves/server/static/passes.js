// Keeps a pass's figures current, and moves its window. With the slider at its end, the window follows the latest line.

import { renew } from "./renew.js";

const [picture, image, slider, stretch, place, offline] =
  ["picture", "window", "end", "stretch", "place", "offline"].map((id) => document.getElementById(id));
const number = new Intl.NumberFormat(document.documentElement.lang).format;
let held = null;
let isLoading = false;

function wanted() {
  const channel = document.querySelector("[data-window]")?.dataset;
  picture.hidden = !channel;
  if (!channel) return null;
  if (held?.window !== channel.window) held = null;
  const total = Number(channel.lines);
  const lines = Math.ceil(channel.width / 2);
  const end = Math.min(held?.end ?? total, total);
  slider.disabled = total <= lines;
  slider.value = total > lines ? (end - lines) / (total - lines) : 1;
  place.value = place.dataset.text.replace("FIRST", number(Math.max(0, end - lines) + 1)).replace("LAST", number(end)).replace("ALL", number(total));
  const width = Math.min(4096, Math.round(image.clientWidth * devicePixelRatio));
  return `${channel.window}&lines=${lines}&width=${width}&stretch=${stretch.checked}&end=${end}`;
}

// One picture is asked for at a time, and is shown only once it is whole.
async function move() {
  const address = wanted();
  if (isLoading || !address || address === image.getAttribute("src")) return;
  isLoading = true;
  image.src = address;
  await image.decode().then(() => setTimeout(move), () => image.removeAttribute("src"));
  isLoading = false;
}

stretch.addEventListener("change", move);
slider.addEventListener("input", () => {
  const channel = document.querySelector("[data-window]").dataset;
  const lines = Math.ceil(channel.width / 2);
  held = slider.valueAsNumber < 1 ? { window: channel.window, end: Math.round(lines + slider.value * (channel.lines - lines)) } : null;
  move();
});

for (;;) {
  move();
  await new Promise((resume) => setTimeout(resume, document.querySelector("[data-live]") ? 300 : 2000));
  if (!document.hidden) offline.hidden = await renew().catch(() => false);
}
