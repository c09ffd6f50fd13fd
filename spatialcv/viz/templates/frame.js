// What surrounds any map: its buttons, its tip, its legend, and saving or printing the view.

const PICTURE_PIXELS = 2400; // across, which is 300 to the inch on a page
const byId = (id) => document.getElementById(id);
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

/** An element with these children. Strings among them stay text. */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

class MapFrame {
  /** `owner` has `subjectAt(x, y, anyDistance)`, `describe(subject)`, `pick(subject)` and `heading()`. */
  constructor(painter, owner) {
    Object.assign(this, { painter, owner, entries: [] });
    const left = () => (byId("tip").hidden = true);
    const view = (painter.view = new Viewport(painter.canvas, painter.map.lattice.size, {
      moved: () => left() && painter.redraw(),
      left: (event) => event.pointerType === "touch" || left(),
      pointed: (x, y) => this.showTip(owner.subjectAt(x, y), x, y),
      picked: (x, y, anyDistance) => {
        const subject = owner.subjectAt(x, y, anyDistance);
        owner.pick(subject);
        this.showTip(subject, x, y);
      },
    }));
    byId("closer").onclick = () => view.zoom(2);
    byId("farther").onclick = () => view.zoom(0.5);
    byId("whole").onclick = () => view.showAll();
    byId("save").onclick = () => this.save();
    addEventListener("beforeprint", () => painter.draw(PICTURE_PIXELS / view.width));
    addEventListener("afterprint", () => painter.redraw());
  }

  showTip(subject, x, y) {
    const tip = byId("tip"), { width, height } = this.painter.view;
    Object.assign(tip, { textContent: this.owner.describe(subject), hidden: !subject });
    tip.style.left = `${Math.max(Math.min(x + 14, width - tip.offsetWidth), 0)}px`;
    tip.style.top = `${Math.max(y + 16 + tip.offsetHeight > height ? y - 12 - tip.offsetHeight : y + 16, 0)}px`;
  }

  /** Each entry has a `name`, and any of `fills`, an `edge`, `round` and `dashed`. */
  showLegend(entries) {
    this.entries = entries;
    byId("legend").replaceChildren(...entries.map(({ name, fills = [], edge, round, dashed }) => {
      const swatch = element("i"), [first, second = first] = fills;
      Object.assign(swatch.style, {
        background: first ? `linear-gradient(90deg, ${first} 50%, ${second} 50%)` : "",
        border: edge ? `2px ${dashed ? "dashed" : "solid"} ${edge}` : "1px solid #0004",
        borderRadius: round ? "50%" : "",
      });
      return element("span", swatch, name);
    }));
  }

  save() {
    const link = Object.assign(element("a"), { download: `map${location.hash.replace(/\W+/g, "-")}.png` });
    this.picture().toBlob((blob) => Object.assign(link, { href: URL.createObjectURL(blob) }).click());
  }

  /** The view with its title, legend and caption. A browser bars other sites' tiles from it. */
  picture() {
    const { painter } = this, { width, height } = painter.view, ratio = PICTURE_PIXELS / (width + 24);
    const map = element("canvas"), sheet = element("canvas"), pen = sheet.getContext("2d");
    painter.draw(ratio, map, false);
    const [title, ...sentences] = this.owner.heading();
    const compose = () => {
      let y = wrapped(pen, title, 8, width, "bold 15px") + 6;
      pen.drawImage(map, 0, y, width, height);
      Object.assign(pen, { strokeStyle: "#999", lineWidth: 1 }).strokeRect(0, y, width, height);
      y = this.drawLegend(pen, y + height + 8, width);
      return wrapped(pen, [...sentences, painter.map.caption].join(" "), y, width, "12px") + 8;
    };
    // The first pass finds how tall it is.
    Object.assign(sheet, { height: Math.ceil(compose() * ratio), width: PICTURE_PIXELS });
    Object.assign(pen, { fillStyle: "#fff" }).fillRect(0, 0, sheet.width, sheet.height);
    pen.setTransform(ratio, 0, 0, ratio, 12 * ratio, 0);
    compose();
    return sheet;
  }

  drawLegend(pen, top, width) {
    let x = 0, y = top;
    Object.assign(pen, { font: `13px ${FONT}`, textBaseline: "top" });
    for (const { name, fills = [], edge, round, dashed } of this.entries) {
      const room = 34 + pen.measureText(name).width, swatch = new Path2D();
      if (x && x + room > width) [x, y] = [0, y + 20];
      swatch.roundRect(x + 1, y, 12, 12, round ? 6 : 0);
      pen.save();
      pen.clip(swatch);
      fills.forEach((fillStyle, k) => Object.assign(pen, { fillStyle }).fillRect(x + 1 + (12 * k) / fills.length, y, 12 / fills.length, 12));
      pen.restore();
      pen.setLineDash(dashed ? [3, 2] : []);
      Object.assign(pen, { strokeStyle: edge ?? "#0004", lineWidth: edge ? 2 : 1, fillStyle: INK }).stroke(swatch);
      pen.fillText(name, x + 18, y);
      x += room;
    }
    return y + 22 * (this.entries.length > 0);
  }
}

/** Write a paragraph from `top` down, and give where it ends. */
function wrapped(pen, text, top, width, font) {
  Object.assign(pen, { font: `${font} ${FONT}`, textBaseline: "top", textAlign: "left", fillStyle: INK });
  const lines = [""];
  for (const word of text.split(" ")) {
    if (lines.at(-1) && pen.measureText(lines.at(-1) + word).width > width) lines.push("");
    lines[lines.length - 1] += `${word} `;
  }
  const height = 1.35 * parseInt(font.replace("bold", ""));
  lines.forEach((line, k) => pen.fillText(line, 0, top + k * height));
  return top + lines.length * height;
}
