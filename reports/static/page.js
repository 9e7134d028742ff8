// The page's controls and tables. Text from the data only ever enters as a text node.

const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function number(value) {
  if (value === null) return "undefined";
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-6)) return value.toExponential(2);
  const digits = size >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: size < 1 ? 3 : 4 };
  return value.toLocaleString("en", digits).replace("-", "−");
}

const percent = (share) => (share === null ? "undefined" : `${(100 * share).toFixed(1)}%`.replace("-", "−"));
const signed = (value, format) => (value < 0 ? "−" : "+") + format(Math.abs(value));

// Fills a <select>, and calls `show` with the chosen item, now and at every change.
function choose(id, items, label, show, first = 0) {
  const select = byId(id);
  select.replaceChildren(...items.map((item, index) => new Option(label(item), index)));
  select.selectedIndex = first;
  select.parentElement.hidden = items.length < 2;
  select.onchange = () => show(items[select.selectedIndex]);
  select.onchange();
}

// `table` is a reports.tables.Table. A click on a heading sorts, undefined figures last.
function drawTable(id, table, limit = 12) {
  const search = byId(`${id}-search`);
  const body = element("tbody");
  const more = element("button", { className: "more" });
  const footnotes = element("div", { className: "footnotes" });
  const rows = [...table.rows];
  const align = (index) => (table.columns[index].numeric ? "number" : "");

  const reasonsIn = (shown) => [...new Set(shown.flat().flatMap((cell) => cell.reason ?? []))];
  const reasons = reasonsIn(rows);
  const mark = (reason) => element("sup", {}, reasons.indexOf(reason) + 1);
  const footnote = (reason) => element("p", {}, mark(reason), ` Undefined: ${reason}.`);
  const cell = ({ text, note, reason, uncertain }, index) =>
    element(
      "td",
      { className: align(index), title: reason ?? "" },
      uncertain ? element("span", { className: "uncertain" }, `≈ ${text}`) : text,
      reason ? mark(reason) : "",
      note ? element("small", {}, note) : "",
    );

  function fill() {
    const wanted = search?.value.toLowerCase() ?? "";
    const found = rows.filter((row) => row[0].text.toLowerCase().includes(wanted));
    const shown = found.slice(0, limit);
    body.replaceChildren(...shown.map((row) => element("tr", {}, ...row.map(cell))));
    footnotes.replaceChildren(...reasonsIn(shown).map(footnote));
    more.hidden = found.length <= limit;
    more.textContent = `Show more (${number(found.length - limit)} left)`;
  }

  function sort(index) {
    const rising = headings[index].ariaSort !== "ascending";
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[index].setAttribute("aria-sort", rising ? "ascending" : "descending");
    const order = table.columns[index].numeric
      ? (a, b) => (a.value === null) - (b.value === null) || (a.value - b.value) * (rising ? 1 : -1)
      : (a, b) => a.text.localeCompare(b.text, "en", { numeric: true }) * (rising ? 1 : -1);
    rows.sort((a, b) => order(a[index], b[index]));
    fill();
  }

  const headings = table.columns.map(({ label, meaning }, index) =>
    element("th", { className: align(index), title: meaning }, element("button", { onclick: () => sort(index) }, label)),
  );
  more.onclick = () => {
    limit *= 5;
    fill();
  };
  if (search) search.oninput = fill;
  const head = element("thead", {}, element("tr", {}, ...headings));
  byId(id).replaceChildren(element("div", { className: "scroll" }, element("table", {}, head, body)), more, footnotes);
  fill();
}

// Buttons, not links: in MLflow's sandboxed frame, a link to "#id" would reload the page.
function startNavigation() {
  const buttons = [...document.querySelectorAll("nav button")];
  const top = (button) => byId(button.dataset.section).getBoundingClientRect().top;
  for (const button of buttons) {
    button.onclick = () => {
      Object.assign(byId(button.dataset.section), { tabIndex: -1 }).focus({ preventScroll: true });
      scrollBy({ top: top(button) - 30 });
    };
  }
  window.onscroll = () => {
    const atEnd = scrollY > 0 && innerHeight + scrollY >= document.body.scrollHeight - 2;
    const current = buttons.findLast((button) => atEnd || top(button) < 140) ?? buttons[0];
    for (const button of buttons) button.setAttribute("aria-current", button === current);
  };
  window.onscroll();
}
