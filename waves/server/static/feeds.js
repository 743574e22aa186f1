// Checks scripts, opens what was just made, fits the subscription's form to its output, and imports OPML.

import { call, complain } from "./console.js";

const MOST_BYTES = 1_000_000;

function pointAt(field, refusal) {
  const [, line, column] = refusal.match(/^line (\d+), column (\d+)/i) ?? [];
  if (!line) return;
  const lines = field.value.split("\n");
  const start = [...lines.slice(0, line - 1), [...(lines[line - 1] ?? "")].slice(0, column - 1).join("")].join("\n").length;
  field.focus();
  field.setSelectionRange(start, start + field.value.slice(start).match(/^\S*/)[0].length);
}

for (const form of document.querySelectorAll("[data-script]")) {
  const { text } = form.elements;
  const status = form.querySelector("[role=status]");
  new MutationObserver(() => pointAt(text, form.querySelector(".mistake")?.textContent ?? "")).observe(form, { childList: true });
  text.addEventListener("input", () => status.replaceChildren());
  text.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit());
  form.querySelector("[data-trial]").addEventListener("click", async () => {
    if (!form.reportValidity()) return;
    complain(form, "");
    status.replaceChildren();
    await call("POST", "/api/feeds/trials", { text: text.value }).then(
      () => status.append(form.dataset.sound),
      (error) => complain(form, error.message),
    );
  });
}

for (const form of document.querySelectorAll("[data-script], [data-opens]")) {
  form.addEventListener("answered", ({ detail: changes }) => {
    const made = changes.findLast((each) => each.kind !== "subscription" && ["created", "replaced"].includes(each.action));
    if (made) form.dataset.then = `/feeds/publications/${encodeURIComponent(made.name)}`;
    else if (changes.some((each) => each.kind !== "subscription")) form.dataset.then = "/feeds";
  });
}

const subscribing = document.getElementById("subscribe");
function showFieldsOfOutput() {
  for (const label of subscribing.querySelectorAll("[data-for]")) {
    label.hidden = label.control.disabled = !label.dataset.for.split(" ").includes(subscribing.elements.output.value);
  }
}
if (subscribing) {
  subscribing.addEventListener("change", showFieldsOfOutput);
  addEventListener("pageshow", showFieldsOfOutput);
}

async function importFile(form) {
  const [file] = form.elements.file.files;
  if (file.size > MOST_BYTES) throw new Error(form.dataset.tooLarge);
  const { created, present, refused } = await call("POST", "/api/feeds/opml", file);
  const counts = { created: created.length, present, refused: refused.length };
  form.querySelector("[role=status]").textContent = [form.dataset.told.replace(/\{(\w+)\}/g, (_, name) => counts[name]), ...refused].join("\n");
  form.reset();
  // The list alone is replaced, since a reload would lose the reasons for the refusals.
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  document.querySelector(".split > section").replaceWith(page.querySelector(".split > section"));
}

document.querySelector("[data-import]")?.addEventListener("submit", async (event) => {
  const form = event.target;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  complain(form, "");
  await importFile(form).catch((error) => complain(form, error.message));
  form.ariaBusy = null;
});
