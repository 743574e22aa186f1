// The forms on accounts, whose answers a reload would lose.

for (const again of document.querySelectorAll("[data-again]")) {
  again.form.addEventListener("input", () => {
    again.setCustomValidity(again.value === again.form.elements.password.value ? "" : again.dataset.again);
  });
}

async function currentPage() {
  return new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
}

for (const form of document.querySelectorAll("[data-done]")) {
  form.addEventListener("answered", async (event) => {
    event.preventDefault();
    form.reset();
    // A new password brings a new session, which has a CSRF token of its own.
    const csrf = "meta[name=csrf]";
    document.querySelector(csrf).content = (await currentPage()).querySelector(csrf).content;
    form.querySelector(".note")?.remove();
    form.append(Object.assign(document.createElement("p"), { className: "note calm", role: "status", textContent: form.dataset.done }));
  });
}

document.querySelector("#new-token")?.addEventListener("answered", async (event) => {
  event.preventDefault();
  event.target.reset();
  const field = document.querySelector("#issued input");
  field.value = event.detail.token;
  document.querySelector("#issued").hidden = false;
  field.focus();
  field.select();
  document.querySelector("#tokens").replaceWith((await currentPage()).querySelector("#tokens"));
});
