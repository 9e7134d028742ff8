// The house style on top of Plotly, and the kinds of chart that several sections draw.

const style = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const colour = Object.fromEntries(
  ["ink", "soft", "line", "main", "pale", "warm", "good", "bad", "violet", "muted"].map((name) => [name, style(name)]),
);
const SERIES = [colour.main, colour.warm, colour.good, colour.violet, colour.bad, colour.soft];
const PERCENT = { tickformat: ".1~%" };

// Plotly reads tags and links in any label, so every text from the data passes through here.
const plain = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const short = (text, length = 28) => plain(text.length > length ? `${text.slice(0, length - 1)}…` : text);
const hover = (texts) => ({ hovertext: texts.map(plain), hoverinfo: "text" });
const places = (items) => items.map((_, index) => index);
const titled = (text, more = {}) => ({ title: { text: short(text, 50), standoff: 10, font: { size: 12 } }, ...more });

const spread = (values) => Math.max(...values) / Math.min(...values);

// Ticks at 1, 2 and 5, or at powers of ten alone. Within one power of ten, Plotly's own will do.
function logAxis(values) {
  const powers = Math.log10(spread(values));
  const dtick = powers > 2.5 ? Math.ceil(powers / 7) : "D2";
  return { type: "log", automargin: "left+bottom", ...(powers > 1 && { dtick, tickformat: ",~r" }) };
}

// Where effects multiply, positive values that span more than a power of ten get a log axis.
const scaleFor = (values, multiplies) => (multiplies && Math.min(...values) > 0 && spread(values) > 10 ? logAxis(values) : {});

// Labels stand at numbered places, so that two which shorten alike, or look like dates, stay apart.
const labelled = (labels, length) => ({
  tickvals: places(labels),
  ticktext: labels.map((label) => short(label, length)),
  ticklabeloverflow: "allow",
  showgrid: false,
});

function draw(id, traces, { x = {}, y = {}, height = 290, ...layout } = {}) {
  const axis = { automargin: true, fixedrange: true, zeroline: false, ticks: "", gridcolor: "#edf0f5", ticklabelstandoff: 6 };
  byId(id).style.height = `${height}px`;
  Plotly.react(
    id,
    traces,
    {
      height,
      font: { family: style("font"), size: 12, color: colour.soft },
      margin: { l: 8, r: 14, t: 10, b: 8 },
      xaxis: { ...axis, ...x },
      yaxis: { ...axis, ...y },
      showlegend: false,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      hovermode: "closest",
      hoverlabel: { bgcolor: colour.ink, bordercolor: colour.ink, font: { color: "#fff" } },
      barcornerradius: 3,
      ...layout,
    },
    { displayModeBar: false, responsive: true, typesetMath: false },
  );
}

const line = (x, y, color, more = {}) => ({ x, y, mode: "lines", line: { color, width: 2.5 }, ...more });
const guide = (x, y) => line(x, y, colour.muted, { line: { color: colour.muted, width: 1, dash: "dash" }, hoverinfo: "skip" });

// The axis from zero, with room for the figures at the ends of the bars.
function roomFor(values) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const room = 0.22 * (high - low || 1);
  return [low < 0 ? low - room : 0, high + room];
}

function drawBars(id, labels, values, { colours = colour.main, format = number, x = {} } = {}) {
  const bars = {
    type: "bar",
    orientation: "h",
    x: values.map((value) => value ?? 0),
    y: places(labels),
    marker: { color: colours },
    text: values.map(format),
    textposition: "outside",
    cliponaxis: false,
    ...hover(labels.map((label, index) => `${label}: ${format(values[index])}`)),
  };
  draw(id, [bars], {
    // A last tick that may widen the margin can come and go without end.
    x: { range: roomFor(values), automargin: "bottom", ...x },
    y: { ...labelled(labels), range: [labels.length - 0.5, -0.5] },
    height: 50 + labels.length * (labels.length > 8 ? 26 : 38),
    bargap: 0.35,
  });
}

// `table[row][column]`; `describe(row, column)` gives a cell's tooltip.
function drawHeat(id, { rows, columns, table, texts, describe, scale, x, y, across = {}, labelLength = 20 }) {
  const roomy = columns.length * 46 < byId(id).clientWidth - 120 && rows.length <= 16;
  const cells = {
    type: "heatmap",
    z: table,
    xgap: 2,
    ygap: 2,
    showscale: false,
    text: texts,
    texttemplate: roomy ? "%{text}" : "",
    textfont: { size: 12 },
    hovertext: table.map((values, row) => values.map((_, column) => plain(describe(row, column)))),
    hoverinfo: "text",
    ...scale,
  };
  draw(id, [cells], {
    x: titled(x, { ...labelled(columns, 18), ...across }),
    y: titled(y, { ...labelled(rows, labelLength), autorange: "reversed" }),
    height: Math.max(290, 110 + rows.length * (rows.length > 16 ? 15 : 28)),
  });
}
