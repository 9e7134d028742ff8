// Unpacks the chart library and the data, which are stored compressed, and draws the sections.

function unpack(id) {
  const bytes = Uint8Array.from(atob(byId(id).textContent), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

async function start(drawings) {
  startNavigation();
  const [library, text] = await Promise.all([unpack("packed-library"), unpack("packed-data")]);
  document.head.append(element("script", { textContent: library }));
  const data = JSON.parse(text);
  for (const section of drawings) {
    section(data);
    await new Promise((resume) => setTimeout(resume)); // lets the browser paint and scroll
  }
  new ResizeObserver(() => requestAnimationFrame(redrawAll)).observe(document.querySelector("main"));
  startPrinting();
  document.body.dataset.ready = "true";
}
