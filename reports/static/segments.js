// The section "Segments".

function drawSegmentSizes({ largest }) {
  const colours = largest.map(({ model }) => ({ own: colour.main, pooled: colour.good, global: colour.muted })[model]);
  const labels = largest.map((segment) => segment.label);
  drawBars("segment-sizes", labels, largest.map((segment) => segment.rows), { colours });
  if (!byId("segment-gains")) return;
  drawBars("segment-gains", labels, largest.map((segment) => segment.gain), { colours, format: percent, x: PERCENT });
}

function drawSegments({ segments, doubts }) {
  if (segments) {
    drawSegmentSizes(segments);
    drawTable("segment-table", segments.table);
  }
  if (doubts.rows.length) drawTable("doubts", doubts, 8);
}
