// Keeps the page current: soon while checks are under way, and then twice a minute while it is in view.

const shown = new Map();

async function renew() {
  const response = await fetch(location.pathname);
  if (!response.ok || response.redirected) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const fresh of page.querySelectorAll("[data-renewed]")) {
    const part = document.getElementById(fresh.id);
    part.toggleAttribute("data-checking", "checking" in fresh.dataset);
    // Whoever is on a link there, or is copying a remedy, is left in peace.
    const isInUse = part.contains(document.activeElement) || (!getSelection().isCollapsed && getSelection().containsNode(part, true));
    if (isInUse || shown.get(part) === fresh.innerHTML) continue;
    shown.set(part, fresh.innerHTML);
    for (const run of part.querySelectorAll("details")) page.getElementById(run.id)?.toggleAttribute("open", run.open);
    part.replaceChildren(...fresh.childNodes);
  }
}

for (;;) {
  await new Promise((resume) => setTimeout(resume, document.querySelector("[data-checking]") ? 1500 : 35_000));
  if (!document.hidden) await renew().catch(() => {});
}
