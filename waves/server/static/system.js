// Keeps the page current: soon while checks are under way, and then twice a minute while it is in view.

import { renew } from "./renew.js";

for (;;) {
  await new Promise((resume) => setTimeout(resume, document.querySelector("[data-checking]") ? 1500 : 35_000));
  if (!document.hidden) await renew().catch(() => {});
}
