// Every chart on the pages.

import { number, percent } from "./elements.js";
import { chart, colour, plain } from "./plotting.js";

const MOST_BARS = 15;
const title = (text) => ({ title: { text, standoff: 8 } });
const places = (list) => list.map((_, index) => index);

/** Bars are placed by number, so that two names that look alike stay two bars. */
function rows(names) {
  const ticktext = names.map((name) => plain(name, innerWidth < 600 ? 16 : 30));
  return {
    tickvals: places(names),
    ticktext,
    range: [names.length - 0.5, -0.5],
    showgrid: false,
    zeroline: false,
  };
}

function bars(values, colours, more = {}) {
  const hovertext = values.map((value) => number(value));
  const marker = { color: colours };
  return {
    type: "bar",
    orientation: "h",
    x: values,
    y: places(values),
    marker,
    hovertext,
    hoverinfo: "text",
    ...more,
  };
}

export function identity(report) {
  const { average_member_risk: average, diversity, pooling_effect: effect } = report;
  const steps = [
    ["average member", 0, average, "member"],
    ["− diversity", average, -diversity, "diversity"],
    effect && ["+ pooling effect", average - diversity, effect, "soft"],
    ["= ensemble", 0, report.ensemble_risk, "ensemble"],
    ["a constant", 0, report.baseline_risk, "line"],
  ].filter(Boolean);
  const [names, base, lengths, colours] = [0, 1, 2, 3].map((column) =>
    steps.map((step) => step[column]),
  );
  return chart(
    "Average member risk, less diversity, equals ensemble risk",
    40 + 42 * steps.length,
    () => ({
      traces: [bars(lengths, colours.map(colour), { base })],
      y: rows(names),
    }),
  );
}

export function identities(names, reports) {
  const risks = reports.map((report) => report.ensemble_risk);
  const error_x = () => ({
    array: reports.map((report) => report.standard_error),
    color: colour("ink"),
  });
  return chart(
    "Each model's risk, and what its diversity took off",
    90 + 40 * names.length,
    () => ({
      traces: [
        bars(
          reports.map((r) => r.diversity),
          colour("diversity"),
          {
            name: "taken off by diversity",
            base: reports.map((r) => r.average_member_risk - r.diversity),
          },
        ),
        bars(risks, colour("ensemble"), { name: "ensemble risk", error_x: error_x() }),
      ],
      y: rows(names),
      barmode: "overlay",
      showlegend: true,
      legend: { orientation: "h", y: 1, yanchor: "bottom" },
    }),
  );
}

function dots(list, more) {
  const heaviest = Math.max(...list.map((member) => member.weight));
  const largest = list.length > 200 ? 6 : list.length > 30 ? 10 : 26;
  const size = list.map((member) => 4 + (largest - 4) * Math.sqrt(member.weight / heaviest));
  const hovertext = list.map((member) => `${plain(member.name)}, weight ${percent(member.weight)}`);
  const marker = { size, color: colour("member"), opacity: 0.65, line: { width: 0 } };
  return {
    type: "scatter",
    mode: "markers",
    marker,
    hovertext,
    hoverinfo: "text",
    cliponaxis: false,
    ...more,
  };
}

export function members(list) {
  const named = list.filter((member) => member.weight >= 0.1).length > 0 && list.length <= 50;
  const text = list.map((member) => (member.weight >= 0.1 ? plain(member.name, 24) : ""));
  const labels = named ? { mode: "markers+text", text, textposition: "top center" } : {};
  return chart("Each member's risk against its diversity", 320, () => ({
    traces: [
      dots(list, { x: list.map((m) => m.diversity), y: list.map((m) => m.risk), ...labels }),
    ],
    x: title("diversity"),
    y: title("risk"),
  }));
}

export function curve(points) {
  const [x, y] = [points.map((point) => point.n_members), points.map((point) => point.risk)];
  const scale = x.at(-1) > 50 ? { type: "log", dtick: 1 } : { dtick: Math.ceil(x.at(-1) / 10) };
  return chart("Risk against the number of members", 300, () => ({
    traces: [
      { x, y, mode: "lines+markers", line: { color: colour("ensemble") }, hoverinfo: "x+y" },
    ],
    x: { ...title("members"), ...scale },
    y: title("risk"),
  }));
}

export function similarity(pairs, list) {
  const names = pairs.indices.map((index) => list[index].name);
  const z = pairs.residual_correlation;
  const text = z.map((row, i) =>
    row.map((value, j) => `${plain(names[i])} and ${plain(names[j])}: ${number(value, 2)}`),
  );
  const colorscale = () => [
    [0, colour("paper")],
    [1, colour("member")],
  ];
  const colorbar = {
    thickness: 10,
    outlinewidth: 0,
    title: { text: "correlation", side: "right" },
  };
  return chart("The correlation between each two members' errors", 300, () => ({
    traces: [
      {
        type: "heatmap",
        z,
        text,
        hoverinfo: "text",
        colorscale: colorscale(),
        colorbar,
        zmax: 1,
        zmin: Math.min(...z.flat().filter((v) => v != null), 0.9),
      },
    ],
    x: { visible: false },
    y: { ...rows(names), showticklabels: names.length <= 20, ticks: "" },
  }));
}

export function importances(features) {
  const first = features.slice(0, MOST_BARS);
  const error_x = () => ({
    array: first.map((feature) => feature.standard_error),
    color: colour("soft"),
    thickness: 1,
  });
  return chart("The most important columns", 40 + 26 * first.length, () => ({
    traces: [
      bars(
        first.map((feature) => feature.importance),
        colour("ensemble"),
        { error_x: error_x() },
      ),
    ],
    y: rows(first.map((feature) => feature.name)),
  }));
}

export function contributions(byFeature, quantity) {
  const sorted = Object.entries(byFeature).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const rest = sorted.splice(MOST_BARS);
  if (rest.length)
    sorted.push([`${rest.length} others`, rest.reduce((sum, [, value]) => sum + value, 0)]);
  const values = sorted.map(([, value]) => value);
  return chart("Each column's contribution", 70 + 26 * values.length, () => ({
    traces: [
      bars(
        values,
        values.map((value) => colour(value < 0 ? "member" : "ensemble")),
      ),
    ],
    x: title(plain(quantity, 40)),
    y: rows(sorted.map(([name]) => name)),
  }));
}

export function spread(outputs, list, quantity) {
  const y = list.map((member) => member.weight);
  return chart("The spread of the members' answers", 240, () => ({
    traces: [
      {
        type: "histogram",
        x: outputs,
        y,
        histfunc: "sum",
        nbinsx: 20,
        marker: { color: colour("diversity") },
      },
    ],
    x: title(plain(quantity, 40)),
    y: { ...title("weight"), tickformat: ".0%" },
    bargap: 0.05,
  }));
}
