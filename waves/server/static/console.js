// What every page shares. A form with data-api="METHOD /path" sends its fields there as JSON.

export async function call(method, path, body) {
  const headers = { "X-CSRF-Token": document.querySelector("meta[name=csrf]").content };
  const isFile = body instanceof Blob;
  if (body !== undefined) headers["Content-Type"] = isFile ? "application/octet-stream" : "application/json";
  let response;
  try {
    response = await fetch(path, { method, headers, body: isFile ? body : JSON.stringify(body) });
  } catch {
    throw new Error(document.body.dataset.unreachable);
  }
  const answer = await response.json().catch(() => null);
  if (!response.ok) throw new Error(answer?.detail ?? response.statusText);
  return answer;
}

// An empty field is left out. Fields marked data-list make an array, as does a multiple choice.
function fieldsOf(form, button) {
  const fields = {};
  for (const field of form.elements) {
    if (!field.name || field.disabled || (field.type === "submit" && field !== button)) continue;
    const isTicked = field.checked || !["checkbox", "radio"].includes(field.type);
    if (field.type === "select-multiple") fields[field.name] = [...field.selectedOptions].map((each) => each.value);
    else if ("list" in field.dataset) (fields[field.name] ??= []).push(...(isTicked && field.value ? [field.value] : []));
    else if (field.type === "checkbox") fields[field.name] = field.checked;
    else if (isTicked && field.value !== "") fields[field.name] = field.type === "number" ? field.valueAsNumber : field.value;
  }
  return fields;
}

export function complain(form, text) {
  form.querySelector(".mistake")?.remove();
  if (!text) return;
  const line = Object.assign(document.createElement("p"), { className: "mistake", role: "alert" });
  line.textContent = text[0].toUpperCase() + text.slice(1);
  form.append(line);
}

// A listener that cancels the "answered" event keeps the page from being loaded again.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.api) return;
  event.preventDefault();
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  const [method, path] = form.dataset.api.split(" ");
  form.ariaBusy = "true";
  complain(form, "");
  try {
    const detail = await call(method, path, method === "DELETE" ? undefined : fieldsOf(form, event.submitter));
    if (!form.dispatchEvent(new CustomEvent("answered", { detail, cancelable: true, bubbles: true }))) return;
    form.reset();
    if (form.dataset.then) return location.assign(form.dataset.then);
    history.replaceState({ resumeAt: form.closest(".card[id]")?.id }, "");
    location.reload();
  } catch (error) {
    complain(form, error.message);
  } finally {
    form.ariaBusy = null;
  }
});

// After the reload, the keyboard goes on from the card that was used.
const resumed = document.getElementById(history.state?.resumeAt);
if (resumed) {
  history.replaceState(null, "");
  resumed.tabIndex = -1;
  resumed.focus({ preventScroll: true });
}

for (const button of document.querySelectorAll("[data-language]")) {
  button.addEventListener("click", () => {
    document.cookie = `waves_language=${button.dataset.language}; path=/; max-age=31536000; samesite=lax`;
    location.reload();
  });
}
