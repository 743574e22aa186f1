// Keeps Today current. The server sends a new stamp when something may have changed, and the page fetches itself.

const RETRY_MS = 3000;
const announcer = document.getElementById("announcer");
const offline = document.getElementById("offline");
const title = document.title;

const partsOf = (page) => [...page.querySelectorAll("[data-live]")];
const raisedOn = (page) => [...page.querySelectorAll("#last-raised [data-id]")];
const stampOf = (page) => page.getElementById("last-raised").dataset.stamp;

// As the server sent them: the page's own copies also hold what the reader has unfolded.
const sent = new Map(partsOf(document).map((part) => [part.id, part.outerHTML]));
const announced = new Set(raisedOn(document).map((each) => each.dataset.id));
let stream, retry, refreshing = Promise.resolve();

function replace(old, part) {
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  const unfolded = new Map([...old.querySelectorAll("details")].map((each) => [each.id, each.open]));
  for (const each of part.querySelectorAll("details")) each.open = unfolded.get(each.id) ?? each.open;
  old.replaceWith(part);
  if (!focused) return;
  const href = focused.getAttribute("href");
  const twin = document.getElementById(focused.id) ?? [...part.querySelectorAll("a")].find((each) => each.getAttribute("href") === href);
  part.tabIndex = -1;
  (twin ?? part).focus({ preventScroll: true });
}

function announce(page) {
  const fresh = raisedOn(page).filter((each) => !announced.has(each.dataset.id));
  if (!fresh.length) return;
  for (const each of fresh) announced.add(each.dataset.id);
  announcer.textContent = fresh.map((each) => each.textContent).join(" ");
  if (!document.hasFocus()) document.title = `● ${title}`;
}

async function refresh() {
  const response = await fetch("/", { headers: { Accept: "text/html" }, redirect: "manual" });
  // The session has ended, and a reload leads to signing in.
  if (response.type === "opaqueredirect" || [401, 403].includes(response.status)) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  announce(page);
  for (const part of partsOf(page)) {
    if (sent.get(part.id) === part.outerHTML) continue;
    sent.set(part.id, part.outerHTML);
    replace(document.getElementById(part.id), part);
  }
}

function catchUp(stamp) {
  refreshing = refreshing
    .then(() => stamp === stampOf(document) || refresh())
    .then(() => (offline.hidden = true), () => (offline.hidden = false));
}

// A browser allows six connections to a server, so a tab out of sight gives up its own.
function follow() {
  stream?.close();
  clearTimeout(retry);
  if (document.hidden) return;
  stream = new EventSource("/events");
  stream.onmessage = (event) => catchUp(event.data);
  // EventSource does not try again after a refusal. Meanwhile, each try fetches the page.
  stream.onerror = () => {
    stream.close();
    catchUp();
    retry = setTimeout(follow, RETRY_MS * (1 + Math.random()));
  };
}

document.addEventListener("visibilitychange", follow);
addEventListener("focus", () => (document.title = title));
document.addEventListener("answered", (event) => {
  event.preventDefault();
  announcer.textContent = event.target.dataset.done;
  catchUp();
});
follow();
