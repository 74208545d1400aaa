import { button } from "./dom";

const listeners: (() => void)[] = [];

// For what is painted, and so does not follow the style sheet.
export function onThemeChange(listener: () => void): void {
  listeners.push(listener);
}

// The theme is the system's until this is pressed.
export function themeButton(): HTMLElement {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const toggle = button("", () => choose(document.documentElement.dataset.theme !== "dark"));
  function choose(isDark: boolean): void {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    toggle.textContent = isDark ? "Light theme" : "Dark theme";
    for (const listener of listeners) listener();
  }
  system.addEventListener("change", () => choose(system.matches));
  choose(system.matches);
  return toggle;
}
