// The sections of a forecast's report.

function drawLine(data, one) {
  const { times, known, origins, target } = data;
  const [past, coming] = [times.slice(0, known), times.slice(known)];
  const x = { type: data.is_dated ? "date" : "linear" };
  const shown = (name, values, at) => hover(values.map((value, index) => `${name}, ${at[index]}: ${number(value)}`));
  const thin = (color, width, size) => ({ mode: "lines+markers", line: { color, width }, marker: { color, size } });
  const band = { line: { width: 0 }, hoverinfo: "skip", connectgaps: true };
  const interval = one.low
    ? [
        line(coming, one.low, colour.pale, { ...band, showlegend: false }),
        line(coming, one.high, colour.pale, { ...band, fill: "tonexty", fillcolor: `${colour.pale}99`, name: "90% interval" }),
      ]
    : [];
  const backtests = one.tested.map((values, index) => {
    const at = times.slice(origins[index], origins[index] + values.length);
    const style = thin(colour.warm, 1.5, values.map((_, step) => (step ? 0 : 7)));
    return line(at, values, colour.warm, { ...style, connectgaps: true, name: "Backtests", showlegend: !index, ...shown("Backtest", values, at) });
  });
  const traces = [
    ...interval,
    line(past, one.past, colour.ink, { ...thin(colour.ink, 1.3, 2.5), name: "Actual", ...shown("Actual", one.past, past) }),
    ...backtests,
    line(coming, one.forecast, colour.main, { ...thin(colour.main, 2.5, 4), connectgaps: true, name: "Forecast", ...shown("Forecast", one.forecast, coming) }),
  ];
  draw("timeline", traces, { x, y: titled(target), height: 380, showlegend: true });

  const bars = one.parts.map((values, index) => ({
    type: "bar",
    x: coming,
    y: values,
    name: legendNames(data.part_names)[index],
    marker: { color: index ? SERIES[1 + ((index - 1) % (SERIES.length - 1))] : colour.pale },
    ...shown(data.part_names[index], values, coming),
  }));
  const sum = { x: coming, y: one.forecast, mode: "markers", marker: { color: colour.ink }, name: "Forecast", ...shown("Forecast", one.forecast, coming) };
  draw("parts", [...bars, sum], { x, y: titled(target), barmode: "relative", barcornerradius: 0, showlegend: true });
}

function drawForecast(data) {
  const label = (item) => item.label;
  choose("grouping", data.groupings, label, ({ lines }) => choose("line", lines, label, (one) => drawLine(data, one)));
}

function drawBacktests({ distance, period, series_table: table }) {
  const steps = distance.own.map((_, index) => index + 1);
  const curve = (name, values, color) =>
    line(steps, values, color, { name, mode: "lines+markers", ...hover(values.map((value, index) => `${name}, ${index + 1} ahead: ${percent(value)}`)) });
  const x = titled(`${period[0].toUpperCase()}${period.slice(1)} ahead`, steps.length < 10 ? { dtick: 1 } : {});
  draw("by-distance", [curve("Served", distance.own, colour.main), curve("Rule of thumb", distance.rule, colour.muted)], {
    x,
    y: { ...PERCENT, rangemode: "tozero" },
    showlegend: true,
  });
  draw("coverage", [guide([1, steps.length], [0.9, 0.9]), curve("Inside", distance.coverage, colour.main)], { x, y: { ...PERCENT, range: [0, 1.03] } });
  drawTable("series-table", table);
}
