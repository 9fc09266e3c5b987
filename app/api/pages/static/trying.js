// Predictions: one row typed in, or a whole file.

import { sendFile, sendJson } from "./api.js";
import * as charts from "./charts.js";
import {
  button,
  el,
  field,
  filePicker,
  fill,
  notices,
  number,
  percent,
  save,
  section,
  soft,
} from "./elements.js";
import { readingOptions } from "./reading.js";

export function trying(model) {
  return el(
    "div",
    {},
    section("Try a row", oneRow(model)),
    section("Predict a file", wholeFile(model)),
  );
}

function oneRow(model) {
  const inputs = model.features.map(({ type, examples }, index) =>
    el("input", {
      list: `values-${index}`,
      value: examples[0] ?? "",
      inputMode: type === "numeric" ? "decimal" : "text",
    }),
  );
  const lists = model.features.map(({ examples }, index) =>
    el(
      "datalist",
      { id: `values-${index}` },
      examples.map((value) => el("option", { value })),
    ),
  );
  const outcome = el("div", { "aria-live": "polite", id: "prediction" });
  const onsubmit = (event) => {
    event.preventDefault();
    const request = {
      model_id: model.model_id,
      columns: model.features.map((feature) => feature.name),
      rows: [inputs.map((input) => input.value)],
      include: ["members", "interval", "explanation"],
    };
    fill(outcome, async () => explained(model, await sendJson("/predict", request)));
  };
  return el(
    "form",
    { onsubmit },
    soft("These are typical values. Leave a field empty if its value is not known."),
    el(
      "div",
      { className: "fields" },
      model.features.map((feature, i) => field(feature.name, inputs[i])),
    ),
    lists,
    el("button", { className: "primary" }, "Predict"),
    outcome,
  );
}

function explained(model, answer) {
  const [prediction, interval] = [answer.predictions[0], answer.interval?.[0]];
  const chosen = answer.classes?.indexOf(prediction);
  const headline = answer.classes
    ? `${prediction}, with probability ${percent(answer.probabilities[0][chosen])}`
    : number(prediction, 5);
  const range = answer.classes
    ? interval?.join(" or ")
    : interval?.map((end) => number(end, 4)).join(" to ");
  const quantity = answer.classes ? `probability of ${prediction}` : model.target;
  const said = answer.members[0].map((output) => (answer.classes ? output[chosen] : output));
  const { base, contributions } = answer.explanation[0];
  return [
    el("p", { className: "answer" }, `${model.target}: `, el("strong", {}, headline)),
    interval && el("p", {}, `90% ${answer.classes ? "set" : "interval"}: ${range}`),
    notices(answer.warnings),
    el(
      "div",
      { className: "pair" },
      el(
        "div",
        {},
        el("h3", {}, `What moved it from the average, ${number(base)}`),
        charts.contributions(contributions, quantity),
      ),
      el(
        "div",
        {},
        el("h3", {}, "What the members said"),
        charts.spread(said, model.members, quantity),
      ),
    ),
  ];
}

function wholeFile(model) {
  let file = null;
  const outcome = el("div", { "aria-live": "polite" });
  const predict = () =>
    file &&
    fill(outcome, async () => {
      const options = { ...reading.values(), model_id: model.model_id, include: ["interval"] };
      const answer = await sendFile("/predict", file, options, "text/csv");
      // Without a byte order mark, Excel takes UTF-8 for another encoding.
      const csv = new Blob(["\ufeff", await answer.blob()], { type: "text/csv" });
      const name = `${file.name.replace(/\..*/, "")}-predictions.csv`;
      const warnings = JSON.parse(answer.headers.get("Motley-Warnings") ?? "[]");
      return [notices(warnings), button("Download predictions", () => save(csv, name), "primary")];
    });
  const reading = readingOptions(predict);
  const picker = filePicker("Drop a table with the same columns here, or choose one", (chosen) => {
    file = chosen;
    predict();
  });
  return el("div", {}, picker, reading.element, outcome);
}
