// Keeps the figures of the rules' page current. The server words them, so the page is fetched again and its parts swapped.

const EVERY_MS = 5000;
const SOON_MS = 1000;

const idsIn = (page) => [...page.querySelectorAll("[data-live]")].map((each) => each.id).join();
const edgesIn = (page) => [...page.querySelectorAll(".edge")].map((each) => each.getAttribute("d")).join();

async function refresh() {
  const response = await fetch(location.pathname, { redirect: "error" });
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (idsIn(fresh) !== idsIn(document) || edgesIn(fresh) !== edgesIn(document)) {
    document.querySelector("main").replaceChildren(...fresh.querySelector("main").childNodes);
    return;
  }
  for (const part of fresh.querySelectorAll("[data-live]")) {
    const shown = document.getElementById(part.id);
    if (!shown.isEqualNode(part)) shown.replaceWith(part);
  }
}

function openTarget() {
  document.getElementById(location.hash.slice(1))?.querySelector("details")?.setAttribute("open", "");
}

addEventListener("hashchange", openTarget);
openTarget();

(function again() {
  const isAsking = document.getElementById("speed").dataset.state === "asking";
  setTimeout(async () => {
    if (!document.hidden) document.getElementById("unreachable").hidden = await refresh().then(() => true, () => false);
    again();
  }, isAsking ? SOON_MS : EVERY_MS);
})();
