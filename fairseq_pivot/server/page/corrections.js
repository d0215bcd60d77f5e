// The user's corrections, kept in the browser. Each is an entry of its own, so that two tabs
// never overwrite each other's.

const PREFIX = "fairseq-pivot correction ";
// What the browser would not store, since its storage is full or switched off.
const unstored = new Map();

const keyOf = (pair, line) => PREFIX + JSON.stringify([pair.source, pair.target, line]);

// The browser's storage, or nothing where merely naming it is an error.
const storage = (() => {
  try {
    return localStorage;
  } catch {
    return null;
  }
})();

export const hasUnstored = () => unstored.size > 0;

export function get(pair, line) {
  const key = keyOf(pair, line);
  return unstored.get(key) ?? storage?.getItem(key) ?? null;
}

export function keep(pair, line, text) {
  const key = keyOf(pair, line);
  try {
    storage.setItem(key, text);
    unstored.delete(key);
  } catch {
    unstored.set(key, text);
  }
}

export function forget(pair, line) {
  unstored.delete(keyOf(pair, line));
  storage?.removeItem(keyOf(pair, line));
}

// Each pair of languages that has corrections, as {source, target, lines}.
export function pairs() {
  const found = new Map();
  for (const key of new Set([...Object.keys(storage ?? {}), ...unstored.keys()].sort())) {
    if (!key.startsWith(PREFIX)) continue;
    const [source, target, line] = JSON.parse(key.slice(PREFIX.length));
    const name = `${source} ${target}`;
    if (!found.has(name)) found.set(name, { source, target, lines: [] });
    found.get(name).lines.push(line);
  }
  return [...found.values()];
}

// JSON Lines, in the layout of Hugging Face's translation data sets. Wherever a spreadsheet might
// start a cell, the signs that begin a formula are written as JSON's escapes.
export function asFile(pair) {
  const escaped = (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`;
  const row = (line) =>
    JSON.stringify({ translation: { [pair.source]: line, [pair.target]: get(pair, line) } })
      .replace(/(^|[^\p{L}\p{N}])([=+@-]+)/gu, (_, before, signs) =>
        before + [...signs].map(escaped).join(""));
  return new Blob(pair.lines.map((line) => `${row(line)}\n`), { type: "application/jsonl" });
}
