// Draw the map, and find what is under a pointer.

const INK = "#222222", PLAIN = "#777777";
const MOST_MARKERS = 8000; // in view; more locations are drawn as pixels
const REACH_PIXELS = 16;
const BOTH_SIDES = (1 << TRAINING) | (1 << TEST);

class Painter {
  constructor(canvas, data, rows) {
    const { map } = data;
    Object.assign(this, { canvas, data, rows, pen: canvas.getContext("2d"), selected: null });
    this.places = pointsOf(map.places);
    for (const layer of ["shapes", "blocks", "zones", "outline"]) this[layer] = shapesOf(map[layer]);
    this.axes = new Axes(map, data.tiles, () => this.redraw());
    this.dots = document.createElement("canvas");
  }

  /** Give each location a look: colours for the roles or folds there, a ring, and a layer. */
  choose(choice) {
    const { folds, foldColours, roleColours } = this.data;
    this.fold = folds[choice];
    if (choice === ALL) {
      const plain = [{ colours: [PLAIN], layer: 0 }, { colours: ["#ffffff"], ring: true, layer: 1 }];
      this.looks = [...plain, ...foldColours.map((colour) => ({ colours: [colour], layer: 0 }))];
      this.lookOf = this.rows.foldsByPlace().map((fold) => (fold < 0 ? 1 : fold && fold <= foldColours.length ? fold + 1 : 0));
    } else {
      this.looks = Array.from({ length: 8 }, (_, bits) => ({
        colours: [TEST, TRAINING, EXCLUDED].filter((role) => bits & (1 << role)).map((role) => roleColours[role]),
        ring: (bits & BOTH_SIDES) === BOTH_SIDES,
        layer: bits & (1 << TEST) ? 1 : 0,
      }));
      this.lookOf = this.rows.rolesByPlace(choice);
    }
    this.zone = this.zones[this.data.map.zoneFolds.indexOf(this.fold?.inSpace)];
    this.redraw();
  }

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

  draw() {
    const { canvas, pen, view } = this, ratio = devicePixelRatio;
    [canvas.width, canvas.height] = [Math.round(view.width * ratio), Math.round(view.height * ratio)];
    pen.scale(ratio, ratio);
    pen.lineJoin = pen.lineCap = "round";
    this.window = [...view.toLattice(-10, -10), ...view.toLattice(view.width + 10, view.height + 10)];
    this.axes.drawTiles(pen, view);
    const covered = this.shapes.length > 0;
    this.onLattice(() => {
      this.drawBlocks(!covered, !covered);
      if (this.zone && !covered) this.paint(this.zone, this.data.zoneColour + "38");
      this.shapes.forEach((shape, place) => {
        const [colour] = this.looks[this.lookOf[place]].colours;
        this.paint(shape, colour + "c0", this.shapes.length < MOST_MARKERS && "#ffffff", 0.6);
      });
    });
    this.drawPlaces();
    this.onLattice(() => {
      // Edges go on top, where no row can hide them.
      if (covered) this.drawBlocks(false, true);
      for (const shape of this.outline) this.paint(shape, null, INK, 0.8);
      this.drawHeldOutBlocks();
      if (this.zone) this.paint(this.zone, null, "#ffffffb0", 3.5);
      if (this.zone) this.paint(this.zone, null, this.data.zoneColour, 1.8);
      if (this.shapes[this.selected]) this.paint(this.shapes[this.selected], null, INK, 2.5);
    });
    if (this.selected !== null) this.ring(...view.toScreen(this.places.x[this.selected], this.places.y[this.selected]), 11, 2);
    if (canvas.matches(":focus-visible")) this.ring(view.width / 2, view.height / 2, 3, 1.5);
    this.axes.draw(pen, view);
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

  /** The blocks of the repeat on show, each with its position among all. */
  blocksShown() {
    const { repeat } = this.data.map.blockFacts;
    return [...this.blocks.entries()].filter(([block]) => repeat[block] === (this.fold?.repeat ?? 0));
  }

  isHeldOut(block) {
    return this.data.map.blockFacts.fold[block] === this.fold?.inSpace;
  }

  drawBlocks(filled, edged) {
    const { foldColours, roleColours, map } = this.data, alpha = this.rows.count ? "38" : "b0";
    for (const [block, shape] of this.blocksShown()) {
      const own = foldColours[map.blockFacts.fold[block] % foldColours.length];
      const colour = !this.fold ? own : this.isHeldOut(block) && roleColours[TEST];
      this.paint(shape, filled && colour && colour + alpha, edged && "#00000050", 0.7);
    }
  }

  drawHeldOutBlocks() {
    for (const [block, shape] of this.blocksShown()) if (this.isHeldOut(block)) this.paint(shape, null, INK, 1.5);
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
        if (look.layer === layer) this.marker(...this.view.toScreen(x[place], y[place]), radius + layer, look);
      }
    }
  }

  marker(x, y, radius, { colours, ring }) {
    const { pen } = this, slice = (2 * Math.PI) / colours.length;
    colours.forEach((colour, k) => {
      pen.beginPath();
      pen.moveTo(x, y);
      pen.arc(x, y, radius, Math.PI / 2 + k * slice, Math.PI / 2 + (k + 1) * slice);
      pen.fillStyle = colour;
      pen.fill();
    });
    if (ring) this.ring(x, y, radius, 1.8);
  }

  ring(x, y, radius, lineWidth) {
    Object.assign(this.pen, { strokeStyle: INK, lineWidth }).beginPath();
    this.pen.arc(x, y, radius, 0, 2 * Math.PI);
    this.pen.stroke();
  }

  /** Each location as one cell of a raster, which takes milliseconds for a million. */
  drawDots(places, cell) {
    const { view, dots, lookOf } = this, { x, y } = this.places;
    const width = Math.ceil(view.width / cell), height = Math.ceil(view.height / cell);
    const image = new ImageData(width, height), pixels = new Uint32Array(image.data.buffer);
    const bytes = (colour = PLAIN) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)).concat(255);
    const palette = new Uint32Array(Uint8Array.from(this.looks.flatMap((look) => bytes(look.ring ? INK : look.colours[0]))).buffer);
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

  blockAt(pixelX, pixelY) {
    const at = this.view.toLattice(pixelX, pixelY);
    return this.blocksShown().find(([, shape]) => this.holds(shape, ...at, 0))?.[0] ?? null;
  }

  holds({ areas, lines, box }, x, y, reach) {
    if (x < box[0] - reach || x > box[2] + reach || y < box[1] - reach || y > box[3] + reach) return false;
    const pen = Object.assign(this.dots.getContext("2d"), { lineWidth: 2 * reach, lineCap: "round" });
    return (areas && pen.isPointInPath(areas, x, y, "evenodd")) || (lines && pen.isPointInStroke(lines, x, y));
  }
}
