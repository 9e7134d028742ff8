// Printing. A browser runs no script once it has laid out the paper, so the page takes that width first.

const TALLEST = 780; // px of a chart that share a page with its card's words

function startPrinting() {
  const all = (selector) => [...document.querySelectorAll(selector)];
  let closed = [];
  addEventListener("beforeprint", () => {
    document.body.classList.add("paper");
    closed = all("details:not([open])");
    for (const details of closed) details.open = true;
    redrawAll();
    for (const box of all(".scroll")) box.style.setProperty("--fit", box.clientWidth / box.scrollWidth || 1);
    for (const chart of all(".js-plotly-plot")) chart.style.setProperty("--fit", Math.min(1, TALLEST / chart.layout.height));
  });
  addEventListener("afterprint", () => {
    document.body.classList.remove("paper");
    for (const details of closed) details.open = false;
    for (const box of all(".scroll, .js-plotly-plot")) box.style.removeProperty("--fit");
    redrawAll();
  });
}
