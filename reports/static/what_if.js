// The section "What if". Every prediction and reason was worked out in training, as `score` does it.

const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

// `subject` has the rows whose average is shown, and `typical`, the one whose reasons are.
function showPrediction(data, subject, setting) {
  const { rows, outputs, predictions, interval, classes, reasons, reason_texts: texts, supported } = data.examples;
  const at = (row) => setting * rows.length + row;
  const [now, before] = [at, (row) => row].map((line) => predictions.map((own) => mean(subject.rows.map((row) => own[line(row)]))));
  const ranked = places(now).sort((a, b) => now[b] - now[a]);
  const [first, isRow, line] = [ranked[0], subject.rows.length === 1, at(subject.typical)];
  const output = outputStyle(data, outputs[first]);
  byId("what-if-output").textContent = output.title + (isRow ? "" : `, on average over ${subject.rows.length} example rows`);
  byId("what-if-prediction").textContent = output.format(now[first]);
  byId("what-if-change").textContent = setting
    ? `${signed(now[first] - before[first], output.change)} from ${output.format(before[first])}`
    : "With nothing changed";
  const others = ranked.slice(1, 4).map((index) => `${outputs[index]}: ${percent(now[index])}.`);
  const own = interval ? `90% range: ${number(interval[0][line])} to ${number(interval[1][line])}.` : `Predicted: ${data.classes[classes[line]]}.`;
  byId("what-if-detail").textContent = [...(isRow ? [own] : []), ...others].join(" ");

  byId("what-if-why").textContent = isRow ? "Why" : `Why, for its middle row (row ${subject.typical + 1})`;
  const given = reasons.map((rank) => texts[rank[line]]).filter(Boolean);
  byId("what-if-reasons").replaceChildren(...given.map((text) => element("li", {}, text)));
  const guesses = subject.rows.filter((row) => !supported[at(row)]).length;
  byId("what-if-doubt").hidden = !guesses;
  byId("what-if-doubt").textContent =
    `${isRow ? "Rows like this one" : `Rows like ${guesses} of these ${subject.rows.length}`} have hardly ever had that setting, so this is a guess.`;
}

function startExamples(data) {
  const { columns, rows, groups, levers, settings, at_once: atOnce, outputs, predictions, classes } = data.examples;
  const settingOf = new Map(settings.map((setting, index) => [String(setting), index]));
  let subject;
  let moved = []; // the levers, in the order in which they were moved

  const selects = levers.map(({ values }, index) => {
    const select = element("select", { id: `lever-${index}` }, ...["", ...values].map((value) => new Option(value)));
    select.onchange = () => {
      moved = [...moved.filter((other) => other !== select), select].filter((one) => one.selectedIndex);
      if (moved.length > atOnce) moved.shift().selectedIndex = 0;
      show();
    };
    return select;
  });
  const name = ({ column, others }) => columns[column] + (others ? ` (without its ${number(others)} rarest values)` : "");
  byId("levers").append(...levers.map((lever, index) => element("label", {}, name(lever), selects[index])));

  function show() {
    const cells = rows[subject.typical];
    levers.forEach(({ column }, index) => (selects[index].options[0].text = subject.rows.length > 1 ? "As they are" : `As it is: ${cells[column]}`));
    const changes = levers.flatMap(({ column }, index) => (selects[index].selectedIndex ? `${columns[column]} set to ${selects[index].value}` : []));
    byId("what-if-setting").textContent = changes.length ? `With ${changes.join(", and ")}.` : "";
    byId("what-if-cells-title").textContent = `Show the values of row ${subject.typical + 1}`;
    byId("what-if-cells").replaceChildren(...cells.map((cell, index) => element("tr", {}, element("td", {}, columns[index]), element("td", {}, cell))));
    showPrediction(data, subject, settingOf.get(String(selects.map((select) => select.selectedIndex - 1))));
  }

  const { format } = outputStyle(data);
  const rowLabel = (row) => `Row ${row + 1}: ${outputs.length > 1 ? data.classes[classes[row]] : format(predictions[0][row])}`;
  const pick = (group) => {
    const each = group.rows.map((row) => ({ label: rowLabel(row), rows: [row], typical: row }));
    const whole = { label: "On average", rows: group.rows, typical: group.rows[group.rows.length >> 1] };
    choose("what-if-row", each.length > 1 ? [whole, ...each] : each, (one) => one.label, (one) => {
      subject = one;
      show();
    });
  };
  choose("what-if-group", groups, (group) => group.label, pick);
}

function startProfit({ profit: { steps, rows, threshold } }) {
  const [value, cost] = [byId("profit-value"), byId("profit-cost")];
  const money = (amount) => number(Math.abs(amount) < 1e-6 ? 0 : amount);
  const cutOff = (step) => `${number(100 * step.threshold)}%`;

  value.oninput = cost.oninput = () => {
    const isValid = value.valueAsNumber > 0 && cost.valueAsNumber > 0;
    byId("profit-result").hidden = !isValid;
    byId("profit-hint").hidden = isValid;
    if (!isValid) return;
    const profit = (step) => rows * (value.valueAsNumber * step.found - cost.valueAsNumber * step.flagged);
    // Acting pays where the chance times the value covers the cost. That takes no fitting to these rows.
    const even = cost.valueAsNumber / value.valueAsNumber;
    const nearest = steps.reduce((a, b) => (Math.abs(b.threshold - even) < Math.abs(a.threshold - even) ? b : a));
    const best = even < 1 ? nearest : { threshold: 1, flagged: 0, found: 0 };
    const peak = steps.reduce((a, b) => (profit(b) > profit(a) ? b : a), best);
    const used = steps.find((step) => step.threshold === threshold);
    byId("profit-cut-off").textContent = even < 1 ? cutOff(best) : "None pays";
    byId("profit-rows").textContent = percent(best.flagged);
    byId("profit-best").textContent = money(profit(best));
    byId("profit-all").textContent = money(profit(steps[0]));
    byId("profit-note").textContent =
      `The cut-off in use, ${cutOff(used)}, makes ${money(profit(used))}.` +
      (peak === best ? "" : ` In hindsight, these rows would have made most at ${cutOff(peak)}: ${money(profit(peak))}.`);
    byId("profit-setting").parentElement.hidden = even >= 1;
    const missed = Number((value.valueAsNumber - cost.valueAsNumber).toPrecision(12));
    byId("profit-setting").textContent = `costs = {false_positive = ${cost.valueAsNumber}, false_negative = ${missed}}`;

    const points = (some) => [some.map((step) => step.flagged), some.map(profit)];
    const texts = (some) => hover(some.map((step) => `cut-off ${cutOff(step)}: ${percent(step.flagged)} of rows, profit ${money(profit(step))}`));
    const chosen = line(...points([best]), colour.warm, { mode: "markers", marker: { size: 12, color: colour.warm }, ...texts([best]) });
    draw("profit", [line(...points(steps), colour.main, texts(steps)), chosen], {
      x: titled("Rows acted on, likeliest first", PERCENT),
      y: titled("Profit", { zeroline: true, zerolinecolor: colour.muted }),
    });
  };
  value.oninput();
}

function drawWhatIf(data) {
  startExamples(data);
  if (data.profit.steps.length) startProfit(data);
}
