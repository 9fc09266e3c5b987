// One model's page. It leads with the identity.

import { call, get } from "./api.js";
import * as charts from "./charts.js";
import { button, el, field, fill, modelName, notices, number, percent } from "./elements.js";
import { save, section, select, soft, table, words } from "./elements.js";
import { trying } from "./trying.js";

const FIRST_TREES = 3;
const LISTED_MEMBERS = 50;
const ESTIMATES = {
  out_of_bag: "each judged by the members that did not see it",
  holdout: "held out of training",
  cross_validation: "by cross-validation",
  training: "that the members were trained on, which flatters them",
};

export async function show(main, reference) {
  const model = await get(`/models/${reference}`);
  const path = `/models/${model.model_id}`;
  const [report, importance, trees] = [el("div"), el("div"), el("div")];
  const losses = model.classes ? ["brier", "log", "zero_one"] : ["squared"];
  const showReport = () =>
    fill(report, () => reportSections(path, loss.value, field("Loss", loss)));
  const loss = select(losses, model.loss, {
    name: "loss",
    onchange: () => showReport().then(() => loss.focus()),
  });
  const download = async () =>
    save(await (await call(`${path}/export`)).blob(), `${model.model_id}.motley`);

  document.title = `${modelName(model)} · Motley`;
  main.replaceChildren(
    el("h1", {}, modelName(model), ...model.aliases.map((alias) => el("small", {}, ` @${alias}`))),
    soft(
      `Predicts ${model.target} with ${number(model.n_members)} members (${words(model.method)}), ` +
        `from ${number(model.n_rows)} rows and ${model.features.length} columns.`,
    ),
    report,
    model.warnings.length ? section("Warnings from training", notices(model.warnings)) : "",
    section("What drives it", importance),
    trees,
    trying(model),
    el("p", { className: "soft" }, button("Download the model", download), ` ${model.model_id}`),
  );
  await showReport();
  fill(importance, () => importances(path));
  fill(trees, () => firstTrees(path, model));
}

async function reportSections(path, loss, chooser) {
  const report = await get(`${path}/diversity`, { loss, include: "pairs" });
  const several = report.members.length > 1;
  return [
    section("Why it works", equation(report), charts.identity(report), verdict(report), chooser),
    report.findings.length > 0 && section("Findings", notices(report.findings)),
    section(
      "The members",
      soft("Good members are low in risk and high in diversity. Larger dots weigh more."),
      charts.members(report.members),
      el("details", {}, el("summary", {}, "As a table"), memberTable(report.members)),
    ),
    several &&
      el(
        "div",
        { className: "pair" },
        section("Risk as members are added", charts.curve(report.risk_curve)),
        section("How alike their errors are", charts.similarity(report.pairs, report.members)),
      ),
  ];
}

function equation(report) {
  // All terms get the same decimals, enough for four digits of the ensemble's risk.
  const size = Math.floor(Math.log10(report.ensemble_risk || report.average_member_risk || 1));
  const maximumFractionDigits = Math.min(Math.max(3 - size, 0), 20);
  const term = (value, name, kind) =>
    el(
      "span",
      { className: `term ${kind}` },
      el("strong", {}, value.toLocaleString("en-US", { maximumFractionDigits })),
      el("span", {}, name),
    );
  const effect = report.pooling_effect;
  return el(
    "p",
    { className: "equation" },
    [term(report.average_member_risk, "average member risk", "member"), " − "],
    term(report.diversity, "diversity", "diversity"),
    effect ? [effect < 0 ? " − " : " + ", term(Math.abs(effect), "pooling effect", "")] : null,
    [" = ", term(report.ensemble_risk, "ensemble risk", "ensemble")],
  );
}

function verdict(report) {
  const ratio = report.baseline_risk
    ? `, so the ensemble has ${percent(report.ensemble_risk / report.baseline_risk)} of that`
    : "";
  const error =
    report.standard_error == null
      ? ""
      : `, with a standard error of ${number(report.standard_error, 2)}`;
  const root =
    report.loss === "squared"
      ? ` A typical miss (RMSE) is ${number(Math.sqrt(report.ensemble_risk))}.`
      : "";
  return soft(
    `Risk is the mean loss: lower is better. A constant answer has ${number(report.baseline_risk)}${ratio}.` +
      `${root} Measured on ${number(report.n_rows)} rows, ${ESTIMATES[report.estimate]}${error}.`,
  );
}

function memberTable(members) {
  const heaviest = members.toSorted((a, b) => b.weight - a.weight).slice(0, LISTED_MEMBERS);
  const rows = heaviest.map((m) => [
    m.name,
    percent(m.weight),
    ...[m.risk, m.diversity, m.contribution].map((v) => number(v)),
  ]);
  return [
    table("Members", ["Member", "Weight", "Risk", "Diversity", "Rise in risk without it"], rows),
    members.length > rows.length &&
      soft(`The ${rows.length} heaviest of ${number(members.length)}.`),
  ];
}

async function importances(path) {
  const { features, loss } = await get(`${path}/importance`);
  return [
    soft(`The rise in held-out ${words(loss)} loss when a column is shuffled.`),
    charts.importances(features),
  ];
}

async function firstTrees(path, model) {
  const first = model.members.slice(0, FIRST_TREES);
  const members = await Promise.all(
    first.map(({ index }) => get(`${path}/members/${index}`, { depth: 0 })),
  );
  const pictures = members
    .filter((member) => member.tree)
    .map(async ({ index, name }) => {
      const answer = await call(`${path}/members/${index}`, {
        accept: "image/svg+xml",
        query: { depth: 2 },
      });
      return el("img", {
        src: URL.createObjectURL(await answer.blob()),
        alt: `The first splits of ${name}`,
      });
    });
  if (!pictures.length) return null;
  const row = el("div", { className: "trees" }, await Promise.all(pictures));
  return section(
    "The first trees",
    soft("Each saw other rows, so each asks other questions."),
    row,
  );
}
