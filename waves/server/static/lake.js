// Uploads a file, prints a page whole, and follows a verification to its end.

import { complain } from "./console.js";

async function upload(form) {
  const [file] = form.elements.file.files;
  if (file.size > Number(form.dataset.upload)) throw new Error(form.dataset.tooLarge);
  const { description, personal } = form.elements;
  const query = new URLSearchParams({ description: description.value, personal: !!personal?.checked });
  const headers = { "X-CSRF-Token": document.querySelector("meta[name=csrf]").content, "Content-Type": "application/octet-stream" };
  const response = await fetch(`/api/lake/files/${encodeURIComponent(file.name)}?${query}`, { method: "POST", headers, body: file }).catch(() => {
    throw new Error(document.body.dataset.unreachable);
  });
  const answer = await response.json().catch(() => null);
  if (!response.ok) throw new Error(answer?.detail ?? response.statusText);
  if (!answer.reference) throw new Error(form.dataset.keptHidden);
  location.assign(`/lake/objects/${encodeURIComponent(answer.reference)}`);
}

document.querySelector("[data-upload]")?.addEventListener("submit", async (event) => {
  const form = event.target;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  complain(form, "");
  await upload(form).catch((error) => complain(form, error.message));
  form.ariaBusy = null;
});

document.querySelector("[data-print]")?.addEventListener("click", () => print());
addEventListener("beforeprint", () => {
  for (const folded of document.querySelectorAll("details")) folded.open = true;
});

const verdict = document.getElementById("verdict");
while (verdict?.dataset.state === "running") {
  await new Promise((resume) => setTimeout(resume, 1500));
  const page = await fetch(location.pathname).then((response) => response.text(), () => "");
  const fresh = new DOMParser().parseFromString(page, "text/html").getElementById("verdict");
  if (!fresh || fresh.dataset.state === "running") continue;
  verdict.dataset.state = fresh.dataset.state;
  verdict.replaceChildren(...fresh.childNodes);
}
