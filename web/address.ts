// The part of the URL after `#` holds the view, so that a link shows the same to somebody else.

let values = new URLSearchParams(location.hash.slice(1));
let timer = 0;

export const get = (key: string): string | null => values.get(key);

export function hashWith(changes: Record<string, string | null> = {}): string {
  const changed = new URLSearchParams(values);
  for (const [key, value] of Object.entries(changes)) {
    if (value) changed.set(key, value);
    else changed.delete(key);
  }
  return `#${changed.toString().replace(/%2C/g, ",").replace(/%7E/g, "~")}`;
}

function write(how: "replaceState" | "pushState" = "replaceState"): void {
  clearTimeout(timer);
  // A report inside a notebook's frame has no URL of its own.
  if (location.protocol !== "about:") history[how](null, "", hashWith());
}

// Browsers refuse to change the URL at every frame.
export function set(changes: Record<string, string | null>): void {
  values = new URLSearchParams(hashWith(changes).slice(1));
  clearTimeout(timer);
  timer = setTimeout(write, 100);
}

// The browser's Back button then returns to the view as it is now.
export function remember(): void {
  write();
  write("pushState");
}

export function onChange(listener: () => void): void {
  addEventListener("popstate", () => {
    clearTimeout(timer);
    values = new URLSearchParams(location.hash.slice(1));
    listener();
  });
}
