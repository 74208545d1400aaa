// Strings only ever become text nodes and attribute values, so no name in a trace can be markup.

export type Child = Node | string | null | undefined | false;
type Attributes = Record<string, string | number>;

function fill<T extends Element>(element: T, attributes: Attributes, children: Child[]): T {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag: string, attributes: Attributes = {}, ...children: Child[]): SVGElement {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(label: string, press: () => void, attributes: Attributes = {}): HTMLButtonElement {
  const element = html("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", press);
  return element;
}

// Buttons of which one is chosen, also by the arrow keys.
export function tabList(titles: string[], choose: (index: number) => void): HTMLElement {
  const buttons = titles.map((title, index) => button(title, () => take(index), { role: "tab" }));
  let chosen = 0;
  function take(index: number): void {
    chosen = (index + titles.length) % titles.length;
    buttons.forEach((each, at) => {
      each.setAttribute("aria-selected", String(at === chosen));
      each.tabIndex = at === chosen ? 0 : -1;
    });
    choose(chosen);
  }
  const list = html("div", { role: "tablist" }, ...buttons);
  list.addEventListener("keydown", ({ key }) => {
    if (key !== "ArrowLeft" && key !== "ArrowRight") return;
    take(chosen + (key === "ArrowLeft" ? -1 : 1));
    buttons[chosen].focus();
  });
  take(0);
  return list;
}

export function searchBox(label: string, search: (words: string) => void): HTMLInputElement {
  const input = html("input", { type: "search", placeholder: label, "aria-label": label });
  input.addEventListener("input", () => search(input.value.trim().toLowerCase()));
  return input;
}

export function section(id: string, title: string, note: string, ...children: Child[]): HTMLElement {
  const heading = html("h2", { id: `${id}-title` }, title);
  return html(
    "section",
    { id, "aria-labelledby": heading.id },
    html("div", { class: "heading" }, heading, html("p", {}, note)),
    ...children,
  );
}
