// The section "Compare".

const candidateColour = ({ role }) => ({ winner: colour.main, baseline: colour.muted })[role] ?? colour.pale;

// Those of `bars` that have the metric, and its meaning with why the others do not.
function measuredBy(metric, bars) {
  const lacking = bars.filter((bar) => bar.metrics[metric.name] == null);
  const reason = (bar) => bar.undefined[metric.name] ?? "not measured";
  const note = (why) => `Undefined for ${lacking.flatMap((bar) => (reason(bar) === why ? bar.label : [])).join(", ")}: ${why}.`;
  const notes = [...new Set(lacking.map(reason))].map(note);
  return [bars.filter((bar) => bar.metrics[metric.name] != null), [metric.meaning, ...notes].join(" ")];
}

function drawRanking(candidates, metric) {
  const value = (candidate) => candidate.metrics[metric.name];
  const [ranked, meaning] = measuredBy(metric, candidates);
  ranked.sort((a, b) => (value(a) - value(b)) * (metric.higher ? -1 : 1));
  drawBars("ranking", ranked.map((candidate) => candidate.label), ranked.map(value), { colours: ranked.map(candidateColour) });
  byId("ranking-meaning").textContent = meaning;
}

function drawTradeOff(candidates, across, up) {
  const dots = candidates.map(({ label, metrics, role }, index) => ({
    x: [metrics[across.name]],
    y: [metrics[up.name]],
    name: label,
    mode: "markers",
    cliponaxis: false,
    marker: { size: role === "winner" ? 16 : 11, color: SERIES[index % SERIES.length], opacity: 0.85 },
    ...hover([`${label}: ${across.label} ${number(metrics[across.name] ?? null)}, ${up.label} ${number(metrics[up.name] ?? null)}`]),
  }));
  const axis = ({ label, higher }) => titled(`${label} (${higher ? "higher" : "lower"} is better)`);
  draw("trade-off", dots, { x: axis(across), y: axis(up), showlegend: true });
}

function startTradeOff(candidates, metrics, label) {
  // The baseline lies so far off that the algorithms would share one dot.
  const algorithms = candidates.filter((candidate) => candidate.role !== "baseline");
  const chosen = (id) => metrics[Math.max(byId(id).selectedIndex, 0)];
  const redraw = () => drawTradeOff(algorithms, chosen("trade-off-x"), chosen("trade-off-y"));
  choose("trade-off-x", metrics, label, redraw);
  choose("trade-off-y", metrics, label, redraw, Math.min(1, metrics.length - 1));
}

function drawCompare({ candidates, metrics, leaderboards }) {
  const label = (item) => item.label;
  choose("ranking-metric", metrics, label, (metric) => drawRanking(candidates, metric));
  if (byId("trade-off")) startTradeOff(candidates, metrics, label);
  choose("leaderboard-rows", leaderboards, label, ({ table }) => drawTable("leaderboard", table));
}
