// The options that some files need.

import { el, field } from "./elements.js";

const EXAMPLES = {
  encoding: "windows-1252",
  delimiter: "; or tab",
  decimal: ". or ,",
  date_format: "day_first",
  missing_values: "NA, -999",
  skip_rows: "2",
  sheet: "Sheet2",
};

export function readingOptions(onchange) {
  const inputs = Object.entries(EXAMPLES).map(([name, placeholder]) =>
    el("input", { name, placeholder, onchange }),
  );
  const fields = el(
    "div",
    { className: "fields" },
    inputs.map((input) => field(input.name, input)),
  );
  const value = ({ name, value }) =>
    name === "missing_values" ? value.split(",").map((v) => v.trim()) : value;
  return {
    element: el("details", {}, el("summary", {}, "How to read the file"), fields),
    values: () =>
      Object.fromEntries(inputs.filter((one) => one.value).map((one) => [one.name, value(one)])),
  };
}
