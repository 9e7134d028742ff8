// The section "Segments".

function drawSegmentSizes({ largest }) {
  const colours = largest.map(({ model }) => ({ own: colour.main, pooled: colour.good, global: colour.muted })[model]);
  const labels = largest.map((segment) => segment.label);
  drawBars("segment-sizes", labels, largest.map((segment) => segment.rows), { colours });
  if (!byId("segment-gains")) return;
  drawBars("segment-gains", labels, largest.map((segment) => segment.gain), { colours, format: percent, x: PERCENT });
}

const SEGMENTS_A_PAGE = 16;

function startSegmentDrivers({ columns, rows }) {
  // On a narrow page it scrolls sideways, so that the figures stay.
  byId("segment-drivers").style.minWidth = `${230 + 48 * columns.length}px`;
  const isCrowded = columns.some((name) => 7.5 * name.length * columns.length > byId("segment-drivers").clientWidth - 230);
  const show = (start) => {
    const page = rows.slice(start, start + SEGMENTS_A_PAGE);
    const text = (share, clear) => (share < 0.005 ? "" : clear ? `${Math.round(100 * share)}%` : `(${Math.round(100 * share)}%)`);
    drawHeat("segment-drivers", {
      rows: page.map((row) => row.label),
      columns,
      table: page.map(({ shares, clear }) => shares.map((share, index) => (clear[index] ? share : 0))),
      texts: page.map(({ shares, clear }) => shares.map((share, index) => text(share, clear[index]))),
      describe: (row, column) => `${columns[column]} in ${page[row].label}: ${percent(page[row].shares[column])}`,
      scale: { colorscale: [[0, "#f1f4fa"], [1, colour.main]], zmin: 0, zmax: Math.max(...rows.flatMap((row) => row.shares)) },
      x: "",
      y: "",
      across: { side: "top", tickangle: isCrowded ? -40 : 0 },
      labelLength: innerWidth > 820 ? 40 : 32,
    });
  };
  const starts = places(rows).filter((place) => place % SEGMENTS_A_PAGE === 0);
  choose("segment-drivers-page", starts, (start) => `${start + 1} to ${Math.min(start + SEGMENTS_A_PAGE, rows.length)}`, show);
}

function drawSegments({ segments, segment_drivers: drivers, doubts }) {
  if (drivers.columns.length) startSegmentDrivers(drivers);
  if (segments) {
    drawSegmentSizes(segments);
    drawTable("segment-table", segments.table);
  }
  if (doubts.rows.length) drawTable("doubts", doubts, 8);
}
