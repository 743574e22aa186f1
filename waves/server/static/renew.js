// Fetches the page again, and takes from it the parts that are marked data-renewed. Returns whether it could.

const shown = new Map();

export async function renew() {
  const response = await fetch(location.pathname + location.search);
  if (!response.ok || response.redirected) return false;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const fresh of page.querySelectorAll("[data-renewed]")) {
    const part = document.getElementById(fresh.id);
    for (const flag of ["checking", "live"]) part.toggleAttribute(`data-${flag}`, flag in fresh.dataset);
    // Whoever is on a link there, or is copying from it, is left in peace.
    const isInUse = part.contains(document.activeElement) || (!getSelection().isCollapsed && getSelection().containsNode(part, true));
    if (isInUse || shown.get(part) === fresh.innerHTML) continue;
    shown.set(part, fresh.innerHTML);
    for (const run of part.querySelectorAll("details")) page.getElementById(run.id)?.toggleAttribute("open", run.open);
    part.replaceChildren(...fresh.childNodes);
  }
  return true;
}
