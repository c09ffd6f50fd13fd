// Draw the map, and find what is under a pointer.

const INK = "#222222";
const MOST_MARKERS = 8000; // in view; more locations are drawn as pixels
const REACH_PIXELS = 16;

/** Each location has one of the `looks`: its `colours`, a `layer`, and perhaps a `ring` or an `edge`. */
class Painter {
  constructor(canvas, map, tiles) {
    Object.assign(this, { canvas, map, pen: canvas.getContext("2d"), selected: null, places: pointsOf(map.places) });
    for (const layer of ["shapes", "outline"]) this[layer] = shapesOf(map[layer]);
    this.axes = new Axes(map, tiles, () => this.redraw());
    this.dots = document.createElement("canvas");
  }

  // What a kind of map adds: on the lattice under and over the locations, and then on the screen.
  drawBeneath() {}
  drawAbove() {}
  drawText() {}

  countPlaces(isWanted) {
    const wanted = this.looks.map(isWanted);
    return this.lookOf.reduce((count, look) => count + (wanted[look] ? 1 : 0), 0);
  }

  redraw() {
    this.request ??= requestAnimationFrame(() => {
      this.request = null;
      this.draw();
    });
  }

  /** With `ratio` dots to a pixel, on the page's canvas or on another. */
  draw(ratio = devicePixelRatio, canvas = this.canvas, withTiles = true) {
    const { view } = this, pen = (this.pen = canvas.getContext("2d"));
    [canvas.width, canvas.height] = [Math.round(view.width * ratio), Math.round(view.height * ratio)];
    pen.scale(ratio, ratio);
    pen.lineJoin = pen.lineCap = "round";
    this.window = [...view.toLattice(-10, -10), ...view.toLattice(view.width + 10, view.height + 10)];
    if (withTiles) this.axes.drawTiles(pen, view);
    this.onLattice(() => {
      this.drawBeneath();
      this.shapes.forEach((shape, place) => {
        const [colour] = this.looks[this.lookOf[place]].colours;
        this.paint(shape, colour + "e0", this.shapes.length < MOST_MARKERS && "#ffffff", 0.6);
      });
      for (const line of this.axes.graticule(view).lines) this.paint(line, null, "#00000030", 0.8);
      for (const shape of this.outline) this.paint(shape, null, "#333333", 0.7);
    });
    this.drawPlaces();
    this.onLattice(() => {
      this.drawAbove();
      if (this.shapes[this.selected]) this.paint(this.shapes[this.selected], null, INK, 2.5);
    });
    this.drawText();
    if (this.selected !== null) this.ring(...view.toScreen(this.places.x[this.selected], this.places.y[this.selected]), 11, 2);
    if (canvas.matches(":focus-visible")) this.ring(view.width / 2, view.height / 2, 3, 1.5);
    this.axes.drawLabels(pen, view);
    this.axes.drawScale(pen, view);
  }

  onLattice(draw) {
    this.pen.save();
    this.pen.transform(this.view.scale, 0, 0, this.view.scale, ...this.view.toScreen(0, 0));
    draw();
    this.pen.restore();
  }

  /** A shape's areas get the fill and the edge. Its lines get either. */
  paint({ areas, lines, box }, fill, edge, width) {
    const { pen, window } = this;
    if (box[2] < window[0] || box[0] > window[2] || box[3] < window[1] || box[1] > window[3]) return;
    const stroke = (path, colour, pixels) => {
      Object.assign(pen, { strokeStyle: colour, lineWidth: pixels / this.view.scale });
      pen.stroke(path);
    };
    if (areas && fill) {
      pen.fillStyle = fill;
      pen.fill(areas, "evenodd");
    }
    if (areas && edge) stroke(areas, edge, width);
    if (lines) stroke(lines, fill || edge, fill ? 3 : width);
  }

  drawPlaces() {
    const { x, y } = this.places, [left, top, right, bottom] = this.window;
    // A shape shows one colour, so it gets a marker too if it has more to show.
    const needsMarker = this.looks.map((look) => !this.shapes.length || look.ring || look.colours.length > 1);
    const isPoint = ({ box }) => box[0] === box[2] && box[1] === box[3];
    const seen = new Uint32Array(x.length);
    let count = 0;
    for (let place = 0; place < x.length; place++) {
      const inside = x[place] >= left && x[place] <= right && y[place] >= top && y[place] <= bottom;
      if (inside && (needsMarker[this.lookOf[place]] || isPoint(this.shapes[place]))) seen[count++] = place;
    }
    const room = Math.sqrt((this.view.width * this.view.height) / count);
    if (count > MOST_MARKERS) return this.drawDots(seen.subarray(0, count), room > 3 ? 2 : 1);
    const radius = Math.min(Math.max(room / 7, 2), 6);
    for (const layer of [0, 1]) {
      for (const place of seen.subarray(0, count)) {
        const look = this.looks[this.lookOf[place]];
        if (look.layer === layer) this.marker(...this.view.toScreen(x[place], y[place]), look.faint ? 0.6 * radius : radius + layer, look);
      }
    }
  }

  marker(x, y, radius, { colours, ring, edge }) {
    const { pen } = this, slice = (2 * Math.PI) / colours.length;
    colours.forEach((colour, k) => {
      pen.beginPath();
      pen.moveTo(x, y);
      pen.arc(x, y, radius, Math.PI / 2 + k * slice, Math.PI / 2 + (k + 1) * slice);
      pen.fillStyle = colour;
      pen.fill();
    });
    if (ring) this.ring(x, y, radius, 1.8);
    else if (edge && radius > 2) this.ring(x, y, radius, 0.7, edge);
  }

  ring(x, y, radius, lineWidth, strokeStyle = INK) {
    Object.assign(this.pen, { strokeStyle, lineWidth }).beginPath();
    this.pen.arc(x, y, radius, 0, 2 * Math.PI);
    this.pen.stroke();
  }

  /** Each location as one cell of a raster, which takes milliseconds for a million. */
  drawDots(places, cell) {
    const { view, dots, lookOf } = this, { x, y } = this.places;
    const width = Math.ceil(view.width / cell), height = Math.ceil(view.height / cell);
    const image = new ImageData(width, height), pixels = new Uint32Array(image.data.buffer);
    const bytes = (colour = INK, alpha) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)).concat(alpha);
    const palette = new Uint32Array(Uint8Array.from(this.looks.flatMap((look) => bytes(look.ring ? INK : look.colours[0], look.faint ? 60 : 255))).buffer);
    const [left, top] = view.toLattice(0, 0), scale = view.scale / cell;
    for (let k = 0; k < places.length; k++) {
      const place = places[k], across = Math.floor((x[place] - left) * scale), down = Math.floor((y[place] - top) * scale);
      if (across >= 0 && across < width && down >= 0 && down < height) pixels[down * width + across] = palette[lookOf[place]];
    }
    Object.assign(dots, { width, height }).getContext("2d").putImageData(image, 0, 0);
    this.pen.imageSmoothingEnabled = false;
    this.pen.drawImage(dots, 0, 0, width * cell, height * cell);
  }

  /** The location at a pixel: the smallest shape there, or else the nearest point in reach. */
  placeAt(pixelX, pixelY, anyDistance) {
    const [atX, atY] = this.view.toLattice(pixelX, pixelY), { x, y } = this.places;
    const reach = REACH_PIXELS / this.view.scale;
    const size = ({ box }) => box[2] - box[0] + box[3] - box[1];
    let best = null, least = Infinity;
    for (const share of [0.1, 0.25, 0.5]) { // so that of two lines, the nearer wins
      this.shapes.forEach((shape, place) => {
        if (size(shape) < least && this.holds(shape, atX, atY, share * reach)) [best, least] = [place, size(shape)];
      });
      if (best !== null) return best;
    }
    least = anyDistance ? Infinity : reach ** 2;
    for (let place = 0; place < x.length; place++) {
      const squared = (x[place] - atX) ** 2 + (y[place] - atY) ** 2;
      if (squared < least) [best, least] = [place, squared];
    }
    return best;
  }

  holds({ areas, lines, box }, x, y, reach) {
    if (x < box[0] - reach || x > box[2] + reach || y < box[1] - reach || y > box[3] + reach) return false;
    const pen = Object.assign(this.dots.getContext("2d"), { lineWidth: 2 * reach, lineCap: "round" });
    return (areas && pen.isPointInPath(areas, x, y, "evenodd")) || (lines && pen.isPointInStroke(lines, x, y));
  }
}
