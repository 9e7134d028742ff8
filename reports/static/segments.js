// The section "Segments".

function drawSegmentDifferences(data) {
  const { gaps, gains } = data.segments;
  if (gaps.length) {
    const { change, axis } = outputStyle(data);
    const labels = gaps.map(({ label, output }) => (data.classes.length > 2 ? `${label}: ${output}` : label));
    const colours = gaps.map(({ gap }) => (gap < 0 ? colour.main : colour.warm));
    drawBars("segment-gaps", labels, gaps.map(({ gap }) => gap), { colours, format: (gap) => signed(gap, change), x: axis });
  }
  if (gains.length) {
    const colours = gains.map(({ model }) => (model === "own" ? colour.main : colour.good));
    drawBars("segment-gains", gains.map(({ label }) => label), gains.map(({ gain }) => gain), { colours, format: percent, x: PERCENT });
  }
}

const SEGMENTS_A_PAGE = 16;

function startSegmentDrivers({ columns, rows }) {
  const scale = { colorscale: [[0, "#f1f4fa"], [1, colour.main]], zmin: 0, zmax: Math.max(...rows.flatMap((row) => row.shares)) };
  drawKey("segment-drivers", scale, percent, "Share of the segment's importance");
  const show = (start) => {
    const page = rows.slice(start, start + SEGMENTS_A_PAGE);
    const text = (share, clear) => (share < 0.005 ? "" : clear ? `${Math.round(100 * share)}%` : `(${Math.round(100 * share)}%)`);
    drawHeat("segment-drivers", {
      rows: page.map((row) => row.label),
      columns,
      table: page.map(({ shares, clear }) => shares.map((share, index) => (clear[index] ? share : 0))),
      texts: page.map(({ shares, clear }) => shares.map((share, index) => text(share, clear[index]))),
      describe: (row, column) => `${columns[column]} in ${page[row].label}: ${percent(page[row].shares[column])}`,
      scale,
      side: "top",
    });
  };
  const starts = places(rows).filter((place) => place % SEGMENTS_A_PAGE === 0);
  choose("segment-drivers-page", starts, (start) => `${start + 1} to ${Math.min(start + SEGMENTS_A_PAGE, rows.length)}`, show);
}

function drawSegments(data) {
  const { segments, segment_drivers: drivers, doubts } = data;
  if (drivers.columns.length) startSegmentDrivers(drivers);
  if (segments) {
    drawSegmentDifferences(data);
    drawTable("segment-table", segments.table);
  }
  if (doubts.rows.length) drawTable("doubts", doubts, 8);
}
