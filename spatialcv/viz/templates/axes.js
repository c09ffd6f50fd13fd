// What tells the reader where the map is: tiles, a graticule and a scale bar.

const WORLD = 2 * Math.PI * 6378137; // the width of Web Mercator, in its metres
const FONT = "system-ui, sans-serif";

/** The largest of 1, 2 and 5 times a power of ten that is at most `limit`. */
function roundBelow(limit) {
  const decade = 10 ** Math.floor(Math.log10(limit));
  return decade * ([5, 2, 1].find((step) => step * decade <= limit) ?? 1);
}

/** Text with a white edge, which can be read over anything. */
function write(pen, text, x, y, font, textAlign = "center", fillStyle = "#333") {
  Object.assign(pen, { font: `${font} ${FONT}`, textAlign, textBaseline: "middle", lineWidth: 3, strokeStyle: "#fff", fillStyle });
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}

class Axes {
  constructor(map, tiles, redraw) {
    Object.assign(this, { map, tiles, redraw, images: new Map() });
    this.graticules = map.graticules.map((each) => ({ ...each, lines: shapesOf(each.lines, true) }));
  }

  /** From the screen to the map's own coordinates, and back. */
  toMap(view, ...pixel) {
    const [x, y] = view.toLattice(...pixel), { west, north, step } = this.map.lattice;
    return [west + x * step, north - y * step];
  }

  fromMap(view, x, y) {
    const { west, north, step } = this.map.lattice;
    return view.toScreen((x - west) / step, (north - y) / step);
  }

  graticule(view) {
    return this.graticules.findLast((each) => each.from <= view.scale / view.fitting) ?? this.graticules[0];
  }

  /** A line is named where it leaves the view: at the bottom, or on the left, if it can be. */
  drawLabels(pen, view) {
    const { lines, labels, axes } = this.graticule(view), taken = [];
    const [left, top, right, bottom] = [24, 10, view.width - 24, view.height - 9];
    const isInside = ([x, y]) => x >= left && x <= right && y >= top && y <= bottom;
    lines.forEach(({ paths }, k) => {
      const shown = [], ends = [];
      for (const path of paths) {
        const pixels = path.map((xy) => view.toScreen(...xy));
        shown.push(...pixels.filter(isInside));
        for (let i = 1; i < pixels.length; i++) ends.push(...crossings(pixels[i - 1], pixels[i], [left, top, right, bottom]));
      }
      const rank = ([x, y]) => (axes[k] ? x : -y);
      const [at] = (ends.length ? ends : shown).sort((a, b) => rank(a) - rank(b));
      // One that only grazes a side would be named among the lines that run the other way.
      const span = (axis) => Math.max(...ends.map((end) => end[axis])) - Math.min(...ends.map((end) => end[axis]));
      const sides = axes[k] ? [top, bottom] : [left, right];
      if (at && ends.length > 1 && sides.includes(at[axes[k]]) && span(axes[k]) < 0.3 * span(1 - axes[k])) return;
      const isUnderScale = at && at[0] < 190 && at[1] > view.height - 48 && axes[k];
      if (!at || !labels[k] || isUnderScale || taken.some(([x, y]) => Math.abs(x - at[0]) < 46 && Math.abs(y - at[1]) < 15)) return;
      taken.push([...at]);
      if (!ends.length) at[1 - axes[k]] += axes[k] ? -18 : 9; // beside a line that ends in sight
      write(pen, labels[k], axes[k] && at[0] <= left ? 4 : at[0], at[1], "11px", axes[k] && at[0] <= left ? "left" : "center");
    });
  }

  /** The metres in a unit of x at the centre of the view, or 0 if that is off the globe. */
  scaleAt(view) {
    const { scales, lattice } = this.map, last = scales.length - 1;
    const [x, y] = view.centre.map((at, axis) => Math.min(Math.max((at / lattice.size[axis]) * last, 0), last - 1e-9));
    const [column, line] = [Math.floor(x), Math.floor(y)], between = (a, b, share) => (a && b ? a + (b - a) * share : 0);
    const [above, below] = [line, line + 1].map((k) => between(scales[k][column], scales[k][column + 1], x - column));
    return between(above, below, y - line);
  }

  drawScale(pen, view) {
    const perPixel = (this.scaleAt(view) * this.map.lattice.step) / view.scale;
    if (!perPixel) return;
    const size = roundBelow(110 * perPixel), [number, unit] = !this.map.hasUnit ? [size, "units"] : size >= 1000 ? [size / 1000, "km"] : [size, "m"];
    const text = `${number.toLocaleString("en", { maximumSignificantDigits: 1 })} ${unit}${this.map.scaleVaries ? " at the centre" : ""}`;
    write(pen, text, 10, view.height - 36, "12px", "left");
    pen.strokeRect(10, view.height - 27, size / perPixel, 3);
    pen.fillRect(10, view.height - 27, size / perPixel, 3);
  }

  drawTiles(pen, view) {
    if (!this.tiles) return;
    const shift = (this.map.tilesCentre / 360) * WORLD;
    const [west, north] = this.toMap(view, 0, 0), [east, south] = this.toMap(view, view.width, view.height);
    const wanted = Math.round(Math.log2((WORLD * view.width) / (east - west) / 256));
    const zoom = Math.min(Math.max(wanted, 0), this.tiles.deepest), across = 2 ** zoom, side = WORLD / across;
    const tile = (metres) => Math.floor((metres + WORLD / 2) / side);
    for (let x = tile(west + shift); x <= tile(east + shift); x++) {
      for (let y = Math.max(tile(-north), 0); y <= Math.min(tile(-south), across - 1); y++) {
        const image = this.image(zoom, ((x % across) + across) % across, y);
        const [left, top] = this.fromMap(view, x * side - WORLD / 2 - shift, WORLD / 2 - y * side);
        const pixels = (side * view.width) / (east - west);
        if (image.complete && image.naturalWidth) pen.drawImage(image, left, top, pixels + 0.5, pixels + 0.5);
      }
    }
    pen.fillStyle = "#ffffff99"; // so that the folds' colours stand out
    pen.fillRect(0, 0, view.width, view.height);
  }

  image(z, x, y) {
    const src = this.tiles.address.replaceAll("{z}", z).replaceAll("{x}", x).replaceAll("{y}", y);
    if (!this.images.has(src)) this.images.set(src, Object.assign(new Image(), { onload: this.redraw, src }));
    return this.images.get(src);
  }
}

/** Where a segment crosses the sides of a box. */
function crossings(from, to, box) {
  return box.flatMap((side, k) => {
    const axis = k % 2, share = (side - from[axis]) / (to[axis] - from[axis]);
    const other = from[1 - axis] + share * (to[1 - axis] - from[1 - axis]);
    const isOnSide = share >= 0 && share <= 1 && other >= box[1 - axis] && other <= box[3 - axis];
    return isOnSide ? [axis ? [other, side] : [side, other]] : [];
  });
}
