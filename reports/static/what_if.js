// The section "What if". Every prediction and reason was worked out in training, as `score` does it.

const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

// `subject` has the `rows` whose average is shown. Reasons and cells are those of its `example`.
function showPrediction(data, { rows, example }, setting) {
  const { outputs, predictions, interval, classes, reasons, reason_texts: texts, supported } = data.examples;
  const [now, before] = [setting, 0].map((place) => predictions.map((own) => mean(rows.map((row) => own[row][place]))));
  const [first, ...others] = places(now).sort((a, b) => now[b] - now[a]);
  const own = (lines) => lines[example.row][setting];
  const output = outputStyle(data, outputs[first]);
  const isRow = rows.length === 1;
  byId("what-if-output").textContent = output.title + (isRow ? "" : `, on average over ${rows.length} examples`);
  byId("what-if-prediction").textContent = output.format(now[first]);
  byId("what-if-change").textContent = setting
    ? `${signed(now[first] - before[first], output.change)} from ${output.format(before[first])}`
    : "With nothing changed";
  const verdict = interval ? `90% range: ${interval.map(own).map(number).join(" to ")}.` : `Predicted: ${data.classes[own(classes)]}.`;
  const chances = others.slice(0, 3).map((index) => `${outputs[index]}: ${percent(now[index])}.`);
  byId("what-if-detail").textContent = [...(isRow ? [verdict] : []), ...chances].join(" ");

  byId("what-if-why").textContent = isRow ? "Why" : `Why, for the middle one (${example.name}: ${predicted(data, example.row, setting)})`;
  const given = reasons.map((rank) => texts[own(rank)]).filter(Boolean);
  byId("what-if-reasons").replaceChildren(...given.map((text) => element("li", {}, text)));
  const guesses = rows.filter((row) => !supported[row][setting]).length;
  byId("what-if-doubt").hidden = !guesses;
  byId("what-if-doubt").textContent =
    `${isRow ? "Rows like this one" : `Rows like ${guesses} of these ${rows.length}`} have hardly ever had that setting, so this is a guess.`;
}

function predicted(data, row, setting) {
  const { predictions, classes } = data.examples;
  return predictions.length > 1 ? data.classes[classes[row][setting]] : outputStyle(data).format(predictions[0][row][setting]);
}

function startExamples(data) {
  const { columns, rows, groups, levers, settings, at_once: atOnce } = data.examples;
  const settingOf = new Map(settings.map((setting, index) => [String(setting), index]));
  let subject;
  let moved = []; // the levers, in the order in which they were moved

  const selects = levers.map(({ values }, index) => {
    const select = element("select", { id: `lever-${index}` }, ...["", ...values].map((value) => new Option(value, value)));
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
    const cells = rows[subject.example.row];
    levers.forEach(({ column }, index) => (selects[index].options[0].text = subject.rows.length > 1 ? "As they are" : `As it is: ${cells[column]}`));
    const changes = levers.flatMap(({ column }, index) => (selects[index].selectedIndex ? `${columns[column]} set to ${selects[index].value}` : []));
    byId("what-if-setting").textContent = changes.length ? `With ${new Intl.ListFormat("en").format(changes)}.` : "";
    byId("what-if-cells-title").textContent = `Show the values of ${subject.example.name}`;
    byId("what-if-cells").replaceChildren(...cells.map((cell, index) => element("tr", {}, element("td", {}, columns[index]), element("td", {}, cell))));
    showPrediction(data, subject, settingOf.get(String(selects.map((select) => select.selectedIndex - 1))));
  }

  const pick = (group) => {
    const each = group.rows.map((row, place) => {
      const traits = rows[row].slice(0, 2).map((cell, index) => `${columns[index]} ${cell}`);
      const label = [`${place + 1}: ${predicted(data, row, 0)}`, ...traits].join(" · ");
      return { label, rows: [row], example: { row, name: `example ${place + 1}` } };
    });
    const whole = { label: "On average", rows: group.rows, example: each[each.length >> 1].example };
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
