// The sections "Drivers" and "Why it happened".

// How the model's output reads: a number, or a class's chance.
function outputStyle({ classes, target }, label) {
  const points = (share) => `${(100 * share).toFixed(1)} pts`;
  return classes.length
    ? { title: `Chance of ${label}`, format: percent, change: points, axis: PERCENT }
    : { title: `Predicted ${target}`, format: number, change: number, axis: {} };
}

function drawImportance(id, effects) {
  const labels = effects.map(({ column, lever }) => (lever ? `◆ ${column}` : column));
  const colours = effects.map(({ lever, clear }) => (lever ? colour.warm : clear ? colour.main : colour.pale));
  drawBars(id, labels, effects.map((effect) => effect.share), { colours, format: percent, x: PERCENT });
}

// Numbers and dates run across, and keep their distances. Levels run down, where their names fit.
function drawDependence(data, dependence, view) {
  const { column, ordered, values: points, left_out: rarer } = dependence;
  const output = outputStyle(data, dependence.output);
  const means = dependence.average.values;
  const order = ordered ? places(points) : places(points).sort((a, b) => means[b] - means[a]);
  const x = ordered ? points : places(points);
  const inOrder = (values) => order.map((index) => values[index]);
  const series = ({ label, values }, color) => {
    const texts = order.map((index) => `${label}, at ${points[index]}: ${output.format(values[index])}`);
    return line(x, inOrder(values), color, { name: label, mode: "lines+markers", ...hover(texts) });
  };
  const faint = (curves, color) =>
    line(curves.flatMap(() => [...x, null]), curves.flatMap((curve) => [...inOrder(curve), null]), color, {
      line: { color, width: 1 },
      opacity: 0.22,
      hoverinfo: "skip",
      showlegend: false,
    });
  const { clusters, average, classes } = dependence;
  const traces = {
    rows: () => [faint(clusters.flatMap((cluster) => cluster.curves), colour.main), series(average, colour.ink)],
    clusters: () => [
      ...clusters.map((cluster, index) => faint(cluster.curves, SERIES[index])),
      ...clusters.map((cluster, index) => series(cluster, SERIES[index])),
    ],
    average: () => [series(average, colour.main)],
    classes: () => classes.map((each, index) => series(each, SERIES[index])),
  }[view]();
  const shown = traces.flatMap((trace) => trace.y).filter((value) => value !== null);
  const scale = titled(view === "classes" ? "Chance" : output.title, { ...output.axis, ...scaleFor(shown, data.multiplies) });
  legendNames(traces.map((trace) => trace.name ?? "")).forEach((name, index) => (traces[index].name = name));
  drawToFit("dependence", (width) => {
    if (ordered) return [traces, { x: titled(column), y: scale, height: 360, showlegend: true }];
    const { y, height } = rowsOf(inOrder(points), width);
    return [traces.map((trace) => ({ ...trace, x: trace.y, y: trace.x })), { x: scale, y, height: height + 70, showlegend: true }];
  });
  byId("dependence-meaning").textContent =
    (view === "clusters" ? dependence.clustering : dependence.summary) + (rarer ? ` Its ${number(rarer)} rarest values are not shown.` : "");
}

function startDependence(data) {
  const views = [["rows", "Average and single rows"], ["clusters", "Clusters of rows"], ["average", "Average alone"]];
  if (data.classes.length > 2) views.push(["classes", "Classes side by side"]);
  const chosen = (id) => Math.max(byId(id).selectedIndex, 0);
  const redraw = () => drawDependence(data, data.dependences[chosen("dependence-column")], views[chosen("dependence-view")][0]);
  choose("dependence-column", data.dependences, ({ column, lever }) => (lever ? `${column} (lever)` : column), redraw);
  choose("dependence-view", views, ([, label]) => label, redraw);
}

const rounded = (value) => number(Number(value.toPrecision(3)));
const effectText = (value, factors) => (factors ? `× ${rounded(Math.exp(value))}` : signed(value, rounded));

// Factors are drawn by their logs, so that halving and doubling look equally large.
function factorTicks(logs) {
  const [low, high] = roomFor(logs);
  const step = [1.001, 1.01, 1.02, 1.05, 1.1, 1.2, 1.5, 2, 4, 10].find((ratio) => Math.log(ratio) > (high - low) / 5) ?? 100;
  const digits = step < 1.01 ? 4 : step < 1.1 ? 3 : 2;
  const factors = Array.from({ length: 17 }, (_, index) => Number((step ** (index - 8)).toPrecision(digits)));
  return { tickvals: factors.map(Math.log), ticktext: factors.map((factor) => `× ${number(factor)}`) };
}

function drawMainTerm({ axes: [axis] }, { table }, { unit, factors }) {
  const format = (value) => effectText(value, factors);
  const scale = titled(unit, factors ? factorTicks(table) : {});
  if (!axis.ordered) {
    const order = axis.ranked ? places(table).sort((a, b) => table[b] - table[a]) : places(table);
    const [labels, effects] = [axis.values, table].map((values) => order.map((index) => values[index]));
    const colours = effects.map((value) => (value < 0 ? colour.main : colour.warm));
    return drawBars("term", labels, effects, { colours, format, x: scale });
  }
  // The blank has no place on the scale, so it is a level line.
  const hasBlank = axis.values.at(-1) === "(blank)";
  const x = hasBlank ? axis.values.slice(0, -1) : axis.values;
  const texts = x.map((value, index) => `${axis.column} ${value}: ${format(table[index])}`);
  const traces = [line(x, table, colour.main, { ...hover(texts), showlegend: false })];
  if (hasBlank) traces.push({ ...guide([x[0], x.at(-1)], [table.at(-1), table.at(-1)]), name: "When blank" });
  const y = { ...scale, zeroline: true, zerolinecolor: colour.line };
  draw("term", traces, { x: titled(axis.column), y, showlegend: true });
}

// A triple is one heat map for each value of its third column, all on one colour scale.
function drawInteraction({ axes: [down, across, third] }, { table }, { unit, factors }) {
  const format = (value) => (Math.abs(value) < reach / 200 ? (factors ? "× 1" : "0") : effectText(value, factors));
  const reach = Math.max(...table.flat(2).map(Math.abs)) || 1;
  const scale = { colorscale: [[0, colour.main], [0.5, "#eceef2"], [1, colour.warm]], zmin: -reach, zmax: reach };
  drawKey("interaction", scale, format, unit);
  const show = (place) => {
    const slice = third ? table.map((row) => row.map((cell) => cell[place])) : table;
    drawHeat("interaction", {
      rows: down.values,
      columns: across.values,
      table: slice,
      texts: slice.map((row) => row.map((value) => (value === null ? "" : format(value)))),
      describe: (row, column) =>
        `${down.column} ${down.values[row]}, ${across.column} ${across.values[column]}: ${format(slice[row][column])}`,
      scale,
      x: across.column,
      y: down.column,
      side: "top",
    });
  };
  choose("interaction-slice", third ? places(third.values) : [0], (place) => third && `${third.column}: ${third.values[place]}`, show);
}

function startTerms(id, terms, show) {
  const name = (term) => term.axes.map((axis) => axis.column).join(" × ");
  const lacking = ({ column, left_out: count }) => (count ? `${number(count)} more values of ${column} matter less, and are not shown.` : []);
  const pick = (term) => {
    byId(`${id}-note`).textContent = term.axes.flatMap(lacking).join(" ");
    choose(`${id}-class`, term.outputs, (output) => output.label, (output) => show(term, output));
  };
  if (terms.length) choose(`${id}-name`, terms, name, pick);
}

function drawDrivers(data) {
  if (data.importance.length) {
    drawImportance("importance", data.importance);
    drawImportance("top-drivers", data.importance.slice(0, 5));
  }
  if (data.dependences.length) startDependence(data);
  if (!data.terms) return;
  startTerms("term", data.terms.single, (term, output) => drawMainTerm(term, output, data.terms));
  startTerms("interaction", data.terms.joint, (term, output) => drawInteraction(term, output, data.terms));
}

function drawWaterfall(data, group) {
  const output = outputStyle(data, group.output);
  const steps = [["All rows", group.overall], ...group.steps, [group.label, group.actual]];
  const isEnd = (index) => index === 0 || index === steps.length - 1;
  let level = 0;
  const levels = steps.map(([, value], index) => (level = isEnd(index) ? value : level + value));
  const texts = steps.map(([, value], index) => (isEnd(index) ? output.format(value) : signed(value, output.change)));
  const [low, high] = [Math.min(...levels), Math.max(...levels)];
  const room = 0.1 * (high - low || Math.abs(high) || 1);
  const falls = {
    type: "waterfall",
    base: low - room,
    x: steps.map(([, value], index) => (isEnd(index) ? value - (low - room) : value)),
    measure: steps.map((_, index) => (isEnd(index) ? "absolute" : "relative")),
    increasing: { marker: { color: colour.warm } },
    decreasing: { marker: { color: colour.main } },
    totals: { marker: { color: colour.muted } },
    connector: { line: { color: colour.muted, width: 1 } },
  };
  const ends = levels.map((reached, index) => (isEnd(index) ? reached : Math.max(reached, levels[index - 1])));
  const x = titled(data.classes.length ? `Share with ${group.output}` : `Average ${data.target}`, { range: [low - room, high + room / 4], ...output.axis });
  drawWithFigures("waterfall", falls, steps.map(([label]) => label), ends, texts, x);
  byId("group-summary").textContent = group.summary;
  drawTable("differences", group.differences);
}

function drawWhy(data) {
  const pick = ({ groups, left_out: rows, first }) => {
    byId("grouping-note").textContent = rows ? `${number(rows)} of the rows are in groups too small or too many to list.` : "";
    choose("group", groups, (group) => group.label, (group) => drawWaterfall(data, group), first);
  };
  if (data.groupings.length) choose("grouping", data.groupings, (grouping) => grouping.name, pick);
}
