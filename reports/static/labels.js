// Labels that fit a chart: wrapped to its room, and never shortened so that two read alike.

// Plotly reads tags and links in any label, so every text from the data passes through here.
const plain = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const LINE_HEIGHT = 16;
const ruler = element("canvas").getContext("2d");
ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`;
const widest = (texts) => Math.max(0, ...texts.map((text) => ruler.measureText(text).width));
const words = (text) => text.split(/(?<=[ _/-])/);

// A word breaks only where it is wider than the room by itself.
function wrapped(text, room) {
  const lines = [""];
  for (const piece of words(text).flatMap((word) => (widest([word.trim()]) > room ? [...word] : word))) {
    if (lines.at(-1) && widest([(lines.at(-1) + piece).trim()]) > room) lines.push("");
    lines[lines.length - 1] += piece;
  }
  return lines;
}

// The middle goes, since names mostly differ at their ends. Where they do not, more is kept.
function shortened(labels, length = 110) {
  const cut = (text) => (text.length > length ? `${text.slice(0, length / 2)}…${text.slice(1 - length / 2)}` : text);
  const found = labels.map(cut);
  return new Set(found).size < new Set(labels).size ? shortened(labels, length + 10) : found;
}

const joined = (lines) => lines.map(plain).join("<br>");

// Labels stand at numbered places, so that those which look like numbers or dates stay as they are.
function labelled(labels, room, length) {
  const lines = shortened(labels.map(String), length).map((label) => wrapped(label, room));
  return {
    width: widest(lines.flat()),
    height: LINE_HEIGHT * Math.max(...lines.map((own) => own.length)),
    axis: { tickvals: labels.map((_, index) => index), ticktext: lines.map(joined), ticklabeloverflow: "allow", showgrid: false },
  };
}

// Labels along the top or the bottom lie flat where their words fit, and stand upright otherwise.
function labelledAcross(labels, room) {
  const flat = labelled(labels, room - 6);
  if (widest(labels.flatMap((label) => words(String(label)))) <= room - 6) return { ...flat, axis: { ...flat.axis, tickangle: 0 } };
  const upright = room < 2 * LINE_HEIGHT ? labelled(labels, Infinity, 36) : labelled(labels, 150, 40);
  return { height: upright.width, axis: { ...upright.axis, tickangle: -90, tickfont: { size: Math.max(Math.min(12, room), 7) } } };
}
