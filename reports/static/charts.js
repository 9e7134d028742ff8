// The house style on top of Plotly, and the kinds of chart that several sections draw.

const style = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const colour = Object.fromEntries(
  ["ink", "soft", "line", "main", "pale", "warm", "good", "bad", "violet", "muted"].map((name) => [name, style(name)]),
);
const SERIES = [colour.main, colour.warm, colour.good, colour.violet, colour.bad, colour.soft];
const PERCENT = { tickformat: ".1~%" };

const hover = (texts) => ({ hovertext: texts.map((text) => joined(wrapped(text, 260))), hoverinfo: "text" });
const places = (items) => items.map((_, index) => index);
const titled = (name, more = {}) => ({ name, ...more });
const legendNames = (names) => shortened(names).map((name) => joined(wrapped(name, 220)));

const spread = (values) => Math.max(...values) / Math.min(...values);

// Ticks at 1, 2 and 5, or at powers of ten alone. Within one power of ten, Plotly's own will do.
function logAxis(values) {
  const powers = Math.log10(spread(values));
  const dtick = powers > 2.5 ? Math.ceil(powers / 7) : "D2";
  return { type: "log", automargin: "left+bottom", ...(powers > 1 && { dtick, tickformat: ",~r" }) };
}

// Where effects multiply, positive values that span more than a power of ten get a log axis.
const scaleFor = (values, multiplies) => (multiplies && Math.min(...values) > 0 && spread(values) > 10 ? logAxis(values) : {});

// What a label takes depends on the chart's width, so each chart keeps the way to draw it again.
const redraws = new Map();

function redrawAll() {
  for (const [id, redraw] of redraws) if (byId(id).clientWidth !== byId(id).layout.width && byId(id).clientWidth) redraw();
}

// `make(width)` gives the traces and the layout.
function drawToFit(id, make) {
  redraws.set(id, () => drawToFit(id, make));
  const width = byId(id).clientWidth;
  const [traces, { x = {}, y = {}, height = 290, margin = {}, ...layout }] = make(width);
  const axis = ({ name, ...own }, room) => ({
    automargin: true,
    fixedrange: true,
    zeroline: false,
    ticks: "",
    gridcolor: "#edf0f5",
    ticklabelstandoff: 6,
    title: { text: name ? joined(wrapped(shortened([name])[0], room)) : "", standoff: 10, font: { size: 12 } },
    ...own,
  });
  // A chart that can be dragged takes a swipe for itself, and the page would not scroll.
  const zooms = x.fixedrange === false && !matchMedia("(any-pointer: coarse)").matches;
  Plotly.react(
    id,
    traces,
    {
      width,
      height,
      font: { family: style("font"), size: 12, color: colour.soft },
      margin: { l: 8, r: 14, t: 10, b: 8, ...margin },
      xaxis: axis(x, 0.6 * width),
      yaxis: axis(y, height - 70),
      dragmode: zooms && "zoom",
      showlegend: false,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      hovermode: "closest",
      hoverlabel: { bgcolor: colour.ink, bordercolor: colour.ink, font: { color: "#fff" } },
      barcornerradius: 3,
      ...layout,
    },
    { displayModeBar: false, typesetMath: false },
  );
}

const draw = (id, traces, layout = {}) => drawToFit(id, () => [traces, layout]);

const line = (x, y, color, more = {}) => ({ x, y, mode: "lines", line: { color, width: 2.5 }, ...more });
const guide = (x, y) => line(x, y, colour.muted, { line: { color: colour.muted, width: 1, dash: "dash" }, hoverinfo: "skip" });

// The least and the largest of zero and the values, with a little room.
function roomFor(values) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const room = 0.03 * (high - low || 1);
  return [low < 0 ? low - room : 0, high + room];
}

// The axis and the height of a chart that has a line for each label.
function rowsOf(labels, width) {
  const { axis, ...size } = labelled(labels, Math.min(0.42 * width, 300));
  const each = Math.max(size.height + 6, labels.length > 8 ? 22 : 34);
  return { y: { ...axis, range: [labels.length - 0.5, -0.5] }, height: 70 + labels.length * each, left: size.width };
}

// Each figure stands to the right of `ends`, in a margin of its own, so no label can cover its sign.
function drawWithFigures(id, trace, labels, ends, texts, x) {
  const bars = { orientation: "h", y: places(labels) };
  const [start] = x.range;
  const figures = { ...bars, type: "bar", base: start, x: ends.map((end) => end - start), marker: { color: "transparent" } };
  const traces = [
    { ...trace, ...bars, ...hover(labels.map((label, index) => `${label}: ${texts[index]}`)) },
    { ...figures, text: texts, textposition: "outside", cliponaxis: false, constraintext: "none", hoverinfo: "skip" },
  ];
  drawToFit(id, (width) => {
    const { y, height, left } = rowsOf(labels, width);
    const right = widest(texts) + 12;
    // Each bar has its figure, so a short axis does without ticks that would run together.
    const ticks = { tickangle: 0, showticklabels: width - left - right > 240 };
    // A last tick that may widen the margin can come and go without end.
    return [traces, { x: { automargin: "bottom", ...ticks, ...x }, y, height, margin: { r: right }, barmode: "overlay", bargap: 0.35 }];
  });
}

function drawBars(id, labels, values, { colours = colour.main, format = number, x = {} } = {}) {
  const bars = { type: "bar", x: values, marker: { color: colours } };
  const ends = values.map((value) => Math.max(value, 0));
  drawWithFigures(id, bars, labels, ends, values.map(format), { range: roomFor(values), ...x });
}

// `table[row][column]`, where null is a gap; `describe(row, column)` gives a cell's tooltip.
function drawHeat(id, { rows, columns, table, texts, describe, scale, x, y, side = "bottom" }) {
  drawToFit(id, (width) => {
    const down = rowsOf(rows, width);
    const room = (width - down.left - (y ? 70 : 30)) / columns.length;
    const across = labelledAcross(columns, room);
    const height = Math.max(250, down.height) + across.height;
    const cells = {
      type: "heatmap",
      z: table,
      xgap: room > 12 ? 2 : 0,
      ygap: 2,
      showscale: false,
      text: texts,
      texttemplate: widest(texts.flat()) + 4 < room ? "%{text}" : "",
      textfont: { size: 12 },
      hovertext: table.map((values, row) => hover(values.map((_, column) => describe(row, column))).hovertext),
      hoverinfo: "text",
      hoverongaps: false,
      ...scale,
    };
    return [[cells], { x: titled(x, { ...across.axis, side }), y: titled(y, down.y), height }];
  });
}

// What a heat map's colours stand for. Plotly's own colour bar slides off a narrow chart.
function drawKey(id, { colorscale, zmin, zmax }, format, unit) {
  const bar = element("div", { className: "colours" });
  bar.style.background = `linear-gradient(90deg, ${colorscale.map(([, color]) => color)})`;
  const ticks = [zmin, (zmin + zmax) / 2, zmax].map((value) => element("span", {}, format(value)));
  byId(`${id}-key`).replaceChildren(bar, ...ticks, element("p", {}, unit));
}
