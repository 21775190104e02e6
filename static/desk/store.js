// The browser's storage, with memory to fall back on where that is blocked or full.

const PREFIX = "greycard.";
const memory = new Map();

export function put(key, value) {
  try {
    localStorage.setItem(PREFIX + key, JSON.stringify(value));
  } catch {
    memory.set(key, value);
  }
}

export function get(key) {
  try {
    return memory.get(key) ?? JSON.parse(localStorage.getItem(PREFIX + key));
  } catch {
    return null;
  }
}

export function remove(key) {
  memory.delete(key);
  try {
    localStorage.removeItem(PREFIX + key);
  } catch {
    // It was only ever in memory.
  }
}

export function valuesUnder(start) {
  let keys = [...memory.keys()];
  try {
    keys = keys.concat(Object.keys(localStorage).map((key) => key.slice(PREFIX.length)));
  } catch {
    // Memory is all there is.
  }
  return keys.filter((key) => key.startsWith(start)).map(get).filter(Boolean);
}

/** Calls back with each value that another tab stores under a key that starts so. */
export function watch(start, callback) {
  addEventListener("storage", ({ key, newValue }) => {
    if (key?.startsWith(PREFIX + start)) callback(JSON.parse(newValue));
  });
}
