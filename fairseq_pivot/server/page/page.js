// Text from the user or the server reaches the page only through `textContent` and `value`.

import * as corrections from "./corrections.js";

const LINES_AT_ONCE = 200;

const $ = (id) => document.getElementById(id);
const fromTemplate = (id) => $(id).content.firstElementChild.cloneNode(true);
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const tell = (message) => ($("status").textContent = message);
const warn = (...messages) => ($("problem").textContent = messages.join("\n"));

let languages = new Map();
let settings = {};
let running = new AbortController();
// What is shown: its two languages, the text or the file, and its rows by their source line.
let result = null;
let unshown = [];

// The server

async function ask(path, options) {
  const response = await fetch(path, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 403 && settings.keyRequired) $("key").focus();
  const answer = await response.json().catch(() => ({}));
  throw new Error(answer.error ?? `The server answered with error ${response.status}.`);
}

async function post(path, { source, target }, fields, signal) {
  const body = new FormData();
  for (const field of Object.entries({ source, target, api_key: $("key").value, ...fields })) {
    body.append(...field);
  }
  return (await ask(path, { method: "POST", body, signal })).json();
}

// Wraps an event's handler, so that its failure is shown.
const reporting = (handler) => async (event) => {
  try {
    await handler(event);
  } catch (error) {
    if (error.name === "AbortError") return;
    tell("");
    warn(error.message);
  }
};

// Languages

const nameOf = (code) => languages.get(code)?.name ?? code;

function setLanguage(element, code) {
  element.lang = code;
  element.dir = languages.get(code).rightToLeft ? "rtl" : "ltr";
}

function offer(select, codes) {
  const chosen = select.value;
  select.replaceChildren(...codes.map((code) => new Option(nameOf(code), code)));
  if (codes.includes(chosen)) select.value = chosen;
}

function offerTargets() {
  const source = $("source").value;
  offer($("target"), languages.get(source).targets.filter((code) => code !== source));
  setLanguage($("text"), source);
}

// Translating

async function translate({ text, file }) {
  running.abort();
  const { signal } = (running = new AbortController());
  const pair = { source: $("source").value, target: $("target").value };
  warn();
  if (file?.size > settings.fileLimit) {
    throw new Error(`A file may have ${settings.fileLimit / 1e6} MB. Split it.`);
  }
  if (!file && !text.trim()) throw new Error("Type some text, or choose a file.");
  tell("Translating…");
  // A copy, since a browser will not read a file again once it has changed on the disk.
  file &&= new File([await file.arrayBuffer()], file.name);
  const answer = file
    ? await post("translate_file", pair, { file, review: true }, signal)
    : await post("review", pair, { q: text }, signal);
  const rows = new Map();
  for (const line of answer.lines) {
    rows.set(line.source, { ...line, shown: corrections.get(pair, line.source) ?? line.text });
  }
  result = { ...pair, text, file, rows, order: answer.lines.map((line) => line.source) };
  $("result-title").textContent = file ? `Translation of \u2068${file.name}\u2069` : "Translation";
  $("copy").hidden = Boolean(file) || !navigator.clipboard;
  $("only-doubtful").checked = false;
  $("result").hidden = false;
  showLines();
  const doubtful = [...rows.values()].filter((row) => row.doubtful).length;
  tell(`${counted(rows.size, "line")} translated, ${doubtful.toLocaleString("en")} doubtful.`);
  warn(...(answer.warnings ?? []));
}

// The lines

function showLines() {
  unshown = [...result.rows.values()]
    .map((row, place) => ({ row, number: place + 1 }))
    .filter(({ row }) => row.doubtful || !$("only-doubtful").checked);
  $("lines").replaceChildren();
  showMore();
}

function showMore() {
  const items = unshown.splice(0, LINES_AT_ONCE).map(({ row, number }) => lineItem(row, number));
  $("lines").append(...items);
  $("more").hidden = !unshown.length;
  $("more").textContent = `Show more (${counted(unshown.length, "line")} left)`;
  return items[0];
}

function lineItem(row, number) {
  const pair = result;
  const item = fromTemplate("line");
  const [source, field, doubt, box] = item.querySelectorAll(".source, textarea, .doubt, input");
  source.textContent = row.source;
  source.id = `source-${number}`;
  setLanguage(source, pair.source);
  field.value = row.shown;
  field.rows = Math.ceil(row.shown.length / 40) || 1; // for browsers without `field-sizing`
  field.setAttribute("aria-label", `Translation of line ${number}`);
  field.setAttribute("aria-describedby", `source-${number} doubt-${number}`);
  setLanguage(field, pair.target);
  doubt.id = `doubt-${number}`;
  if (row.doubtful) doubt.append("Doubtful: ", ...reasonNodes(row.reasons));
  box.checked = corrections.get(pair, row.source) !== null;
  item.classList.toggle("doubtful", row.doubtful);
  item.classList.toggle("kept", box.checked);

  function store() {
    box.checked &&= Boolean(row.shown);
    item.classList.toggle("kept", box.checked);
    if (box.checked) corrections.keep(pair, row.source, row.shown);
    else corrections.forget(pair, row.source);
    showCorrections();
  }
  box.addEventListener("change", store);
  field.addEventListener("input", () => {
    row.shown = field.value.trim().replaceAll("\n", " ");
    box.checked = row.shown !== row.text;
    store();
  });
  field.addEventListener("keydown", (event) => {
    // An input method ends a word with Enter, which Safari reports only by the code 229.
    if (event.key !== "Enter" || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    const next = event.shiftKey ? item.previousSibling : (item.nextSibling ?? showMore());
    next?.querySelector("textarea").focus();
  });
  return item;
}

// A reason such as "unknown words: …" quotes the text, which has a direction of its own.
function reasonNodes(reasons) {
  if (!reasons.length) return ["the model is unsure"];
  return reasons.flatMap((reason, place) => {
    const [, kind, words] = reason.match(/^(.*?(?:: |$))(.*)$/s);
    const quoted = Object.assign(document.createElement("bdi"), { textContent: words });
    return [(place ? "; " : "") + kind, quoted];
  });
}

// Taking things away

function save(content, name) {
  const link = Object.assign(document.createElement("a"), { download: name });
  link.href = URL.createObjectURL(content);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// The typed text, with each line's translation in its place.
function wholeText() {
  let whole = "";
  let done = 0;
  for (const line of result.order) {
    const start = result.text.indexOf(line, done);
    const row = result.rows.get(line);
    whole += result.text.slice(done, start) + (row.shown || row.text);
    done = start + line.length;
  }
  return whole + result.text.slice(done);
}

async function downloadTranslation() {
  if (!result.file) return save(new Blob([wholeText()]), `translation.${result.target}.txt`);
  warn();
  tell("Writing the file…");
  const changed = [...result.rows.values()].filter((row) => row.shown && row.shown !== row.text);
  const answer = await post("translate_file", result, {
    file: result.file,
    corrections: JSON.stringify(Object.fromEntries(changed.map((row) => [row.source, row.shown]))),
  });
  // Only the end of the address counts, since a proxy may have changed its start.
  const parts = answer.translatedFileUrl.split("/").slice(-3);
  save(await (await ask(parts.join("/"))).blob(), decodeURIComponent(parts[2]));
  tell(`Written with ${counted(changed.length, "correction")}.`);
  warn(...answer.warnings);
}

function showCorrections() {
  const items = corrections.pairs().map((pair) => {
    const item = fromTemplate("pair");
    const amount = counted(pair.lines.length, "correction");
    const [label, download, forget] = item.children;
    label.textContent = `${nameOf(pair.source)} to ${nameOf(pair.target)}: ${amount}`;
    download.addEventListener("click", () => {
      save(corrections.asFile(pair), `corrections.${pair.source}-${pair.target}.jsonl`);
    });
    forget.addEventListener("click", () => {
      if (!confirm(`Forget ${amount}? Only a downloaded file would still have them.`)) return;
      for (const line of pair.lines) corrections.forget(pair, line);
      showCorrections();
      if (result) showLines();
      $("text").focus();
    });
    return item;
  });
  const none = Object.assign(document.createElement("li"), { textContent: "None yet." });
  $("corrections").replaceChildren(...(items.length ? items : [none]));
  if (corrections.hasUnstored()) {
    warn("This browser cannot store your corrections. Download them before you leave.");
  }
}

// Events

const on = (target, type, handler) => target.addEventListener(type, reporting(handler));

on($("source"), "change", offerTargets);
on($("form"), "submit", (event) => {
  event.preventDefault();
  return translate({ text: $("text").value.toWellFormed?.() ?? $("text").value });
});
on($("text"), "keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("form").requestSubmit();
});
on($("choose"), "click", () => $("file").click());
on($("file"), "change", () => {
  const [file] = $("file").files;
  $("file").value = ""; // so that the same file can be chosen again
  return file && translate({ file });
});
on(document, "dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
on(document, "dragleave", () => document.body.classList.remove("dropping"));
on(document, "drop", (event) => {
  document.body.classList.remove("dropping");
  const [file, ...others] = event.dataTransfer.files;
  if (!file) return;
  event.preventDefault();
  if (others.length) throw new Error("Drop one file at a time.");
  return translate({ file });
});
on($("only-doubtful"), "change", showLines);
on($("more"), "click", () => showMore().querySelector("textarea").focus());
on($("download"), "click", downloadTranslation);
on($("copy"), "click", async () => {
  await navigator.clipboard.writeText(wholeText());
  tell("Copied.");
});
on(window, "storage", showCorrections);
on(window, "beforeunload", (event) => corrections.hasUnstored() && event.preventDefault());

reporting(async () => {
  showCorrections(); // they can be downloaded even if the server has gone
  settings = await (await ask("frontend/settings")).json();
  const listed = await (await ask("languages")).json();
  languages = new Map(listed.map((language) => [language.code, language]));
  offer($("source"), listed.filter((own) => own.targets.length > 1).map((own) => own.code));
  offerTargets();
  $("key-field").hidden = !settings.keyRequired;
  showCorrections();
})();
