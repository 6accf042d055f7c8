// A text box with a list of suggestions beneath it.

import { element } from "./elements.js";

// `find(text)` gives options of `text`, `note` and `choose`. Enter takes the highlighted one.
// Where none is, it calls `enter(text)`, or without that takes the first, unless that has a `question`.
// Returns what Enter does, which tells whether a first option was taken.
export function combobox(input, { find, none = "", enter }) {
  const list = element("div", { id: `${input.id}-options`, role: "listbox", "aria-label": "Suggestions" });
  const message = element("p", { "aria-live": "polite" });
  input.after(element("div", { class: "popup" }, list, message));
  Object.assign(input, { role: "combobox", ariaAutoComplete: "list", autocomplete: "off", spellcheck: false });
  input.setAttribute("aria-controls", list.id);
  let options = [];
  let active = -1;
  let latest = 0;

  function highlight(place) {
    active = place;
    [...list.children].forEach((node, own) => (node.ariaSelected = own === active));
    list.children[active]?.scrollIntoView({ block: "nearest" });
    if (active < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", list.children[active].id);
  }

  function draw(found, said = "") {
    options = found;
    list.replaceChildren(
      ...options.map((option, place) => {
        const attributes = { id: `${list.id}-${place}`, role: "option" };
        const node = element("div", attributes, element("span", {}, option.text), element("small", {}, option.note));
        node.addEventListener("click", () => choose(option));
        return node;
      }),
    );
    list.hidden = !options.length;
    input.ariaExpanded = !list.hidden;
    message.textContent = said;
    highlight(-1);
  }

  function close() {
    latest++;
    draw([]);
  }

  function choose(option) {
    close();
    option.choose();
  }

  // Returns the options, unless more has been typed since.
  async function open() {
    const turn = ++latest;
    highlight(-1);
    const [found, said] = await find(input.value.trim()).then(
      (found) => [found, found.length ? found[0].question || "" : none],
      (error) => [[], error.message],
    );
    if (turn !== latest) return [];
    draw(found, said);
    return found;
  }

  async function accept() {
    const text = input.value.trim();
    if (active >= 0) return choose(options[active]);
    if (enter) return choose({ choose: () => enter(text) });
    const [first] = text ? await open() : [];
    const isTaken = Boolean(first && !first.question);
    if (isTaken) choose(first);
    else input.focus();
    return isTaken;
  }

  // Between the last option and the first lies the text as it was typed.
  function move(step) {
    const places = options.length + 1;
    return options.length ? highlight(((active + 1 + step + places) % places) - 1) : open();
  }

  const keys = { ArrowDown: () => move(1), ArrowUp: () => move(-1), Enter: accept, Escape: close };
  input.addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.isComposing) return;
    event.preventDefault();
    keys[event.key]();
  });
  input.addEventListener("input", open);
  input.addEventListener("click", open);
  input.addEventListener("blur", close);
  // The box keeps the focus while an option is clicked.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  close();
  return accept;
}
