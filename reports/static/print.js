// Printing. A browser runs no script once it has laid out the paper, so the page takes that width first.

function startPrinting() {
  let closed = [];
  addEventListener("beforeprint", () => {
    document.body.classList.add("paper");
    closed = [...document.querySelectorAll("details:not([open])")];
    for (const details of closed) details.open = true;
    redrawAll();
    for (const box of document.querySelectorAll(".scroll")) box.style.setProperty("--fit", box.clientWidth / box.scrollWidth || 1);
  });
  addEventListener("afterprint", () => {
    document.body.classList.remove("paper");
    for (const details of closed) details.open = false;
    for (const box of document.querySelectorAll(".scroll")) box.style.removeProperty("--fit");
    redrawAll();
  });
}
