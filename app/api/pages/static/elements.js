// Building blocks. Text only ever becomes a text node, so no name in a table can become markup.

export function el(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("aria-") || name === "list") element.setAttribute(name, value);
    else element[name] = value;
  }
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

export const soft = (text) => el("p", { className: "soft" }, text);
export const words = (name) => name.replaceAll("_", " ");
export const button = (text, onclick, className = "") =>
  el("button", { type: "button", onclick, className }, text);
export const field = (label, input) => el("label", {}, el("span", {}, label), input);

export function number(value, digits = 3) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e12)) return value.toExponential(digits - 1);
  const precision =
    size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return value.toLocaleString("en-US", precision);
}

export const percent = (share) => `${number(100 * share)}%`;

export function section(title, ...children) {
  return el("section", {}, el("h2", {}, title), ...children);
}

/** `choices` are values, or pairs of a value and its words. */
export function select(choices, chosen, properties = {}) {
  const options = choices.map((choice) => {
    const [value, text] = Array.isArray(choice) ? choice : [choice, words(choice)];
    return el("option", { value, selected: value === chosen }, text);
  });
  return el("select", properties, options);
}

export function table(label, headers, rows) {
  const head = el(
    "tr",
    {},
    headers.map((header) => el("th", { scope: "col" }, header)),
  );
  const body = rows.map((row) =>
    el(
      "tr",
      {},
      row.map((cell) => el("td", {}, cell)),
    ),
  );
  const whole = el("table", {}, el("thead", {}, head), el("tbody", {}, body));
  return el(
    "div",
    { className: "scroll", tabIndex: 0, role: "region", "aria-label": label },
    whole,
  );
}

export function notices(list) {
  return (
    list.length > 0 &&
    el(
      "ul",
      { className: "notices" },
      list.map((one) => el("li", {}, one.message)),
    )
  );
}

export function problemBox(error) {
  const faults = (error.errors ?? []).filter((fault) => fault.row);
  const rows = faults.map((fault) => el("li", {}, `Row ${fault.row}: ${fault.detail}`));
  return el(
    "div",
    { className: "problem", role: "alert" },
    error.message,
    rows.length > 1 && el("ul", {}, rows),
  );
}

/** Fill `place` with what `work` returns, or with why it failed. Only the latest work counts. */
export async function fill(place, work) {
  const turn = (place.turn = Symbol());
  place.ariaBusy = "true";
  const content = await work().catch(problemBox);
  if (place.turn !== turn) return;
  place.ariaBusy = null;
  place.replaceChildren(...[content].flat().filter(Boolean));
}

export function filePicker(label, onFile) {
  const input = el("input", {
    type: "file",
    onchange: () => input.files[0] && onFile(input.files[0]),
  });
  const zone = el("label", { className: "drop" }, el("span", {}, label), input);
  zone.ondragover = (event) => event.preventDefault();
  zone.ondrop = (event) => {
    event.preventDefault();
    input.files = event.dataTransfer.files;
    input.onchange();
  };
  return zone;
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const modelName = (model) =>
  model.name ? `${model.name} v${model.version}` : model.model_id;
