// The editor: a rule goes to the API as a trial, and a query with no window to /sparql.

import { complain } from "./console.js";

const form = document.getElementById("editor");
const { text, first, last, results } = form.elements;
const part = (id) => document.getElementById(id);
const numbers = new Intl.NumberFormat(document.documentElement.lang, { maximumFractionDigits: 3 });
const NUMERIC = /#(integer|decimal|double|float|long|int)$/;
let running;

function isPlainSparql() {
  const bare = text.value.replace(/"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|<[^<>\s]*>|#.*/g, " ");
  return /^\s*(PREFIX|BASE|SELECT|ASK|CONSTRUCT|DESCRIBE)\b/i.test(bare) && !/(^|[\s{}.])(WINDOW|STREAM|REGISTER)\s/i.test(bare);
}

async function post(path, headers, body, signal) {
  headers["X-CSRF-Token"] = document.querySelector("meta[name=csrf]").content;
  const response = await fetch(path, { method: "POST", headers, body, signal }).catch(() => {
    throw new Error(document.body.dataset.unreachable);
  });
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const answer = await (isJson ? response.json() : response.text());
  if (!response.ok) throw new Error((answer.detail ?? answer).trim() || response.statusText);
  return answer;
}

function tryRule(signal) {
  const asked = { text: text.value, first: first.value, last: last.value || null, results: results.checked };
  return post("/api/rules/trials", { "Content-Type": "application/json" }, JSON.stringify(asked), signal);
}

async function askSparql(signal) {
  const headers = { "Content-Type": "application/sparql-query", Accept: "application/sparql-results+json, application/n-triples" };
  const { header, rows } = tableOf(await post("/sparql", headers, text.value, signal));
  return { gives: "results", header, rows: rows.slice(0, form.dataset.mostRows), total: rows.length, warnings: [] };
}

function tableOf(answer) {
  const short = (written) => written.replaceAll(form.dataset.base, "");
  if (typeof answer === "string") {
    const triples = [...answer.matchAll(/^(\S+) (\S+) (.*) \.$/gm)];
    return { header: ["subject", "predicate", "object"], rows: triples.map((triple) => triple.slice(1).map(short)) };
  }
  if ("boolean" in answer) return { header: ["boolean"], rows: [[answer.boolean]] };
  const cell = (term) => {
    if (!term) return null;
    if (NUMERIC.test(term.datatype) && Number.isFinite(Number(term.value))) return Number(term.value);
    return term.type === "uri" ? short(term.value) : term.type === "triple" ? JSON.stringify(term.value) : term.value;
  };
  return { header: answer.head.vars, rows: answer.results.bindings.map((row) => answer.head.vars.map((name) => cell(row[name]))) };
}

function element(name, textContent, className = "") {
  return Object.assign(document.createElement(name), { textContent, className });
}

function worded(cell) {
  if (typeof cell === "number") return Math.abs(cell) < 0.01 && cell ? cell.toPrecision(3) : numbers.format(cell);
  return String(cell ?? "").replace(/^(\d{4}-\d\d-\d\d)T(\d\d:\d\d)(:00)?(?=[:Z+-])/, "$1 $2");
}

function show({ gives, header, rows, total, warnings, file, customers_hidden }) {
  const count = part("count");
  const shown = rows.length < total ? ` ${count.dataset.first.replace("#", rows.length)}` : "";
  count.textContent = count.dataset[gives].replace("#", numbers.format(total)) + shown;
  part("warnings").replaceChildren(...warnings.map((warning) => element("p", warning, "note caution")));
  part("hidden-customers").hidden = !customers_hidden;
  part("keep").hidden = !file;
  part("keep").querySelector("code").textContent = file ?? "";

  const table = document.createElement("table");
  const classes = header.map((_, column) => (rows.some((row) => typeof row[column] === "number") ? "number" : ""));
  table.createTHead().insertRow().append(...header.map((name, column) => element("th", name, classes[column])));
  const body = table.createTBody();
  for (const row of rows) body.insertRow().append(...row.map((cell, column) => element("td", worded(cell), classes[column])));
  part("outcome").querySelector("table").replaceWith(table);
  table.parentElement.hidden = !rows.length;
  part("outcome").hidden = false;
  count.scrollIntoView({ block: "nearest" });
}

// Selects the word that a message is about, or its whole line.
function pointAt(message) {
  const [, line, column] = message.match(/^line (\d+)(?:, column (\d+))?/) ?? [];
  const lines = text.value.split("\n");
  if (!line || line > lines.length) return;
  const before = [...lines[line - 1]].slice(0, (column ?? 1) - 1).join("");
  const start = lines.slice(0, line - 1).reduce((sum, each) => sum + each.length + 1, before.length);
  text.focus();
  text.setSelectionRange(start, start + text.value.slice(start).match(column ? /[^\s(),]+|.?/ : /.*/)[0].length);
}

function setBusy(isBusy) {
  part("stop").hidden = !isBusy;
  if (!isBusy) return;
  part("count").textContent = part("count").dataset.running;
  part("outcome").hidden = true;
  part("answer").hidden = false;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (running) return;
  running = new AbortController();
  complain(form, "");
  setBusy(true);
  try {
    show(await (isPlainSparql() ? askSparql : tryRule)(running.signal));
  } catch (error) {
    part("answer").hidden = true;
    if (running.signal.aborted) return text.focus();
    complain(form, error.message);
    pointAt(error.message);
  } finally {
    running = null;
    setBusy(false);
  }
});

function followText() {
  part("lines").textContent = `${text.value.split("\n").map((_, index) => index + 1).join("\n")}\n\n\n`;
  part("lines").scrollTop = text.scrollTop;
  part("days").disabled = isPlainSparql();
}

form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  form.requestSubmit();
});
for (const button of form.querySelectorAll("[data-example]")) {
  button.addEventListener("click", () => {
    text.focus();
    text.select();
    // Unlike setting the value, this leaves what was there to Ctrl-Z.
    if (!document.execCommand("insertText", false, button.dataset.example)) text.value = button.dataset.example;
    text.setSelectionRange(0, 0);
    text.scrollTo(0, 0);
    followText();
  });
}
part("stop").addEventListener("click", () => running?.abort());
text.addEventListener("input", followText);
text.addEventListener("scroll", () => (part("lines").scrollTop = text.scrollTop));
addEventListener("pageshow", followText);
followText();
