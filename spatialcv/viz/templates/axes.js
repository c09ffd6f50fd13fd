// What tells the reader where the map is: tiles, coordinates along the edges, and a scale bar.

const EARTH_RADIUS = 6378137;
const RADIANS = Math.PI / 180;

/** The largest of 1, 2 and 5 times a power of ten that is at most `limit`. */
function roundBelow(limit) {
  const decade = 10 ** Math.floor(Math.log10(limit));
  return decade * ([5, 2, 1].find((step) => step * decade <= limit) ?? 1);
}

class Axes {
  constructor({ lattice, axes, metresPerUnit }, tiles, redraw) {
    Object.assign(this, { lattice, kind: axes, metresPerUnit, tiles, redraw, images: new Map() });
  }

  /** From the screen to the map's own coordinates, and back. */
  toMap(view, ...pixel) {
    const [x, y] = view.toLattice(...pixel), { west, north, step, aspect } = this.lattice;
    return [west + x * step, north - (y * step) / aspect];
  }

  fromMap(view, x, y) {
    const { west, north, step, aspect } = this.lattice;
    return view.toScreen((x - west) / step, ((north - y) * aspect) / step);
  }

  /** From the map's coordinates to those on the labels, and back. */
  toLabelled([x, y]) {
    if (this.kind !== "mercator") return [x, y];
    return [x / EARTH_RADIUS / RADIANS, Math.atan(Math.sinh(y / EARTH_RADIUS)) / RADIANS];
  }

  fromLabelled([x, y]) {
    if (this.kind !== "mercator") return [x, y];
    return [x * RADIANS * EARTH_RADIUS, Math.asinh(Math.tan(y * RADIANS)) * EARTH_RADIUS];
  }

  label(value, step, axis) {
    const digits = Math.min(Math.max(-Math.floor(Math.log10(step)), 0), 12);
    if (this.kind === "plane") return (value + 0).toLocaleString("en", { maximumFractionDigits: digits });
    const degrees = +(value - 360 * Math.round(value / 360)).toFixed(digits);
    return `${Math.abs(degrees).toFixed(digits)}°${degrees % 180 ? ["WE", "SN"][axis][+(degrees > 0)] : ""}`;
  }

  draw(pen, view) {
    const low = this.toLabelled(this.toMap(view, 0, view.height));
    const high = this.toLabelled(this.toMap(view, view.width, 0));
    const write = (text, x, y, align) => {
      Object.assign(pen, { textAlign: align, lineWidth: 3, strokeStyle: "#fff", fillStyle: "#333" });
      pen.strokeText(text, x, y);
      pen.fillText(text, x, y);
    };
    Object.assign(pen, { font: "11px system-ui, sans-serif", textBaseline: "middle" });
    [view.width, view.height].forEach((pixels, axis) => {
      const step = roundBelow(((high[axis] - low[axis]) * 190) / pixels);
      for (let k = Math.ceil(low[axis] / step); k * step < high[axis]; k++) {
        const at = this.fromMap(view, ...this.fromLabelled([k * step, k * step]))[axis];
        if (at < 35 || at > pixels - (axis ? 35 : 75) || (axis && this.kind !== "plane" && Math.abs(k * step) > 90)) continue;
        const text = this.label(k * step, step, axis);
        if (axis) write(text, 8, at, "left");
        else write(text, at, 14, "center");
        pen.fillRect(...(axis ? [0, at, 5, 1] : [at, 0, 1, 5]));
      }
    });

    const latitude = this.toLabelled(this.toMap(view, 0, view.height / 2))[1];
    const perUnit = this.kind === "plane" ? this.metresPerUnit : EARTH_RADIUS * RADIANS * Math.cos(latitude * RADIANS);
    if (!(perUnit > 0)) return;
    const perPixel = (perUnit * (high[0] - low[0])) / view.width, metres = roundBelow(110 * perPixel);
    const length = metres >= 1000 ? `${(metres / 1000).toLocaleString("en")} km` : `${+metres.toPrecision(1)} m`;
    const where = this.kind !== "plane" && high[1] - low[1] > 30 ? ` at ${this.label(latitude, 1, 1)}` : "";
    write(length + where, 10, view.height - 20, "left");
    pen.fillRect(10, view.height - 11, metres / perPixel, 3);
  }

  drawTiles(pen, view) {
    if (!this.tiles) return;
    const world = 2 * Math.PI * EARTH_RADIUS;
    const [west, north] = this.toMap(view, 0, 0), [east, south] = this.toMap(view, view.width, view.height);
    const wanted = Math.round(Math.log2((world * view.width) / (east - west) / 256));
    const zoom = Math.min(Math.max(wanted, 0), this.tiles.deepest), across = 2 ** zoom, side = world / across;
    const tile = (metres) => Math.floor((metres + world / 2) / side);
    for (let x = tile(west); x <= tile(east); x++) {
      for (let y = Math.max(tile(-north), 0); y <= Math.min(tile(-south), across - 1); y++) {
        const image = this.image(zoom, ((x % across) + across) % across, y);
        const [left, top] = this.fromMap(view, x * side - world / 2, world / 2 - y * side);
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
