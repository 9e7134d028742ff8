// The section "Quality".

function drawHistogram(id, { edges, counts, log }, title) {
  const bars = {
    type: "bar",
    x: counts.map((_, index) => (edges[index] + edges[index + 1]) / 2),
    width: counts.map((_, index) => 0.92 * (edges[index + 1] - edges[index])),
    y: counts,
    marker: { color: colour.main },
    ...hover(counts.map((count, i) => `${number(edges[i])} to ${number(edges[i + 1])}: ${number(count)} rows`)),
  };
  const x = titled(title, { showgrid: false, ...(log && logAxis(edges)) });
  draw(id, [bars], { x, y: titled("Rows"), barcornerradius: 1 });
}

function drawTimeline({ timeline, target, classes, multiplies }) {
  const { column, dated, middles, labels, rows, actual, predicted } = timeline;
  const format = classes.length ? percent : number;
  const x = dated ? middles.map((days) => new Date(days * 86_400_000).toISOString()) : middles;
  const texts = labels.map(
    (label, i) => `${label}: actual ${format(actual[i])}, predicted ${format(predicted[i])} (${number(rows[i])} rows)`,
  );
  const series = (name, y, color) => line(x, y, color, { name, mode: "lines+markers", ...hover(texts) });
  draw("timeline", [series("Actual", actual, colour.muted), series("Predicted", predicted, colour.main)], {
    x: titled(column, { showgrid: false }),
    y: classes.length ? titled(`Share of “${classes[1]}”`, { rangemode: "tozero", ...PERCENT }) : titled(`Average ${target}`, scaleFor([...actual, ...predicted], multiplies)),
    showlegend: true,
  });
}

function drawNumberQuality({ quality, target }) {
  const { actual, predicted, ratios, banded, log } = quality;
  const errors = actual.map((value, index) => (ratios ? value / predicted[index] : value - predicted[index]));
  const marker = { color: colour.main, ...(banded ? { size: 8 } : { size: 5, opacity: 0.4 }) };
  const texts = actual.map((value, index) => `actual ${number(value)}, predicted ${number(predicted[index])}`);
  const dots = (y) => ({ x: predicted, y, mode: "markers", marker, ...hover(texts) });
  const span = [Math.min(...predicted), Math.max(...predicted)];
  const zoomable = (title, values, isLog) => titled(title, { fixedrange: false, ...(isLog && logAxis(values)) });
  const x = zoomable(`Predicted ${target}`, predicted, log);
  const right = ratios ? [1, 1] : [0, 0];
  drawHistogram("distribution", quality.distribution, target);
  draw("fit", [dots(actual), guide(span, span)], { x, y: zoomable(`Actual ${target}`, actual, log) });
  draw("residuals", [dots(errors), guide(span, right)], { x, y: zoomable(quality.error_name, errors, ratios && quality.errors.log) });
  drawHistogram("errors", quality.errors, quality.error_name);
}

function drawConfusion(id, classes, counts) {
  const totals = counts.map((row) => row.reduce((sum, count) => sum + count));
  const shares = counts.map((row, index) => row.map((count) => count / (totals[index] || 1)));
  drawHeat(id, {
    rows: classes,
    columns: classes,
    table: shares,
    texts: counts.map((row) => row.map(number)),
    describe: (row, column) =>
      `actually ${classes[row]}, predicted ${classes[column]}: ${number(counts[row][column])} rows (${percent(shares[row][column])})`,
    scale: { colorscale: [[0, "#f1f4fa"], [1, colour.main]], zmin: 0, zmax: 1 },
    x: "Predicted",
    y: "Actual",
  });
}

function drawCurves({ label, share, roc, precision, calibration, gains }) {
  const shares = (text) => titled(text, { range: [-0.02, 1.02], ...PERCENT });
  const chart = (id, { x, y }, across, up, chance, more = {}) => {
    const texts = x.map((_, index) => `${across}: ${percent(x[index])}; ${up}: ${percent(y[index])}`);
    const curve = line(x, y, colour.main, { ...hover(texts), ...more });
    draw(id, [guide([0, 1], chance), curve], { x: shares(across), y: shares(up) });
  };
  const found = `Share of “${label}” found`;
  chart("roc", roc, "Other rows flagged wrongly", found, [0, 1]);
  chart("precision", precision, `${found} (recall)`, "Flags that are right (precision)", [share, share]);
  chart("calibration", calibration, `Predicted chance of “${label}”`, `Share that were “${label}”`, [0, 1], { mode: "lines+markers" });
  chart("gains", gains, "Rows taken, likeliest first", found, [0, 1]);
}

function startThreshold({ quality, classes }) {
  const slider = byId("threshold");
  slider.max = quality.thresholds.length - 1;
  slider.value = quality.thresholds.findIndex((step) => step.chosen);
  slider.oninput = () => {
    const step = quality.thresholds[slider.value];
    byId("threshold-value").textContent = percent(step.threshold) + (step.chosen ? " (in use)" : "");
    for (const [name, text] of Object.entries(step.figures)) byId(`threshold-${name}`).textContent = text;
    drawConfusion("confusion", classes, step.confusion);
  };
  slider.oninput();
}

function drawClassQuality(data) {
  const { labels, counts } = data.quality.distribution;
  const total = counts.reduce((sum, count) => sum + count);
  drawBars("distribution", labels, counts, { format: (count) => percent(count / total), x: titled("Rows") });
  if (byId("threshold")) startThreshold(data);
  else drawConfusion("confusion", data.classes, data.quality.confusion);
  if (byId("roc")) choose("curve-class", data.quality.curves, (curves) => curves.label, drawCurves);
}

function drawFolds({ folds, fold_metrics: metrics }) {
  const show = (metric) => {
    const [measured, meaning] = measuredBy(metric, folds);
    const colours = measured.map((fold) => (fold.label === "Holdout" ? colour.main : colour.pale));
    drawBars("folds", measured.map((fold) => fold.label), measured.map((fold) => fold.metrics[metric.name]), { colours });
    byId("folds-meaning").textContent = meaning;
  };
  choose("folds-metric", metrics, (metric) => metric.label, show);
}

function drawQuality(data) {
  if (data.timeline) drawTimeline(data);
  (data.classes.length ? drawClassQuality : drawNumberQuality)(data);
  drawFolds(data);
}
