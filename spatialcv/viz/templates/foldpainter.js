// Draw folds on the map: blocks with their numbers, buffers, and each location by its role.

const PLAIN = "#777777";
const BOTH_SIDES = (1 << TRAINING) | (1 << TEST);
const SMALLEST_NUMBER = 8, LARGEST_NUMBER = 15; // pixels

class FoldPainter extends Painter {
  constructor(canvas, data, rows) {
    super(canvas, data.map, data.tiles);
    Object.assign(this, { data, rows, numberPlaces: pointsOf(data.map.numberPlaces) });
    for (const layer of ["blocks", "zones", "area"]) this[layer] = shapesOf(data.map[layer]);
  }

  /** Give each location a look, for one fold or for all the folds of a repeat. */
  choose(choice, repeat) {
    const { folds, foldColours, roleColours } = this.data;
    Object.assign(this, { fold: folds[choice], repeat });
    if (choice === ALL) {
      const plain = [{ colours: [PLAIN], layer: 0 }, { colours: ["#ffffff"], ring: true, layer: 1 }];
      // On blocks of their fold's colour, points must have another.
      const onBlocks = this.blocks.length && !this.shapes.length;
      const look = (colour) => (onBlocks ? { colours: [INK], edge: "#ffffff", faint: true, layer: 0 } : { colours: [colour], edge: INK, layer: 0 });
      this.looks = [...plain, ...foldColours.map(look)];
      this.lookOf = this.rows.foldsByPlace(repeat).map((fold) => (fold < 0 ? 1 : fold && fold <= foldColours.length ? fold + 1 : 0));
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

  drawBeneath() {
    const covered = this.shapes.length > 0;
    for (const shape of this.area) this.paint(shape, this.data.areaColours[0]);
    this.drawBlocks(true, !covered);
    if (this.zone && !covered) this.paint(this.zone, this.data.zoneColour + "38");
  }

  /** Edges go on top, where no row can hide them. */
  drawAbove() {
    if (this.shapes.length) this.drawBlocks(false, true);
    this.pen.setLineDash([6 / this.view.scale, 4 / this.view.scale]);
    if (this.view.scale < 20 * this.view.fitting) for (const shape of this.area) this.paint(shape, null, this.data.areaColours[1], 1.3);
    this.pen.setLineDash([]);
    for (const [block, shape] of this.blocksShown()) if (this.isHeldOut(block)) this.paint(shape, null, INK, 1.5);
    if (this.zone) this.paint(this.zone, null, "#ffffffb0", 3.5);
    if (this.zone) this.paint(this.zone, null, this.data.zoneColour, 1.8);
  }

  /** Each block's fold, where there is room. */
  drawText() {
    const { numberRoom, blockFacts } = this.data.map, { x, y } = this.numberPlaces;
    for (const [block] of this.fold ? [] : this.blocksShown()) {
      const text = `${blockFacts.fold[block]}`, room = numberRoom[block] * this.view.scale;
      const size = Math.min(room / (0.25 + 0.35 * text.length), LARGEST_NUMBER);
      if (size >= SMALLEST_NUMBER) write(this.pen, text, ...this.view.toScreen(x[block], y[block]), `bold ${size}px`, "center", INK);
    }
  }

  /** The blocks of the repeat on show, each with its position among all. */
  blocksShown() {
    const { repeat } = this.data.map.blockFacts;
    return [...this.blocks.entries()].filter(([block]) => repeat[block] === this.repeat);
  }

  isHeldOut(block) {
    return this.data.map.blockFacts.fold[block] === this.fold?.inSpace;
  }

  /** The colour of a fold's blocks. Under polygons they are faint, so that the rows stand out. */
  blockColour(fold) {
    const { foldColours, blockOpacity } = this.data;
    return foldColours[fold % foldColours.length] + Math.round(255 * (this.shapes.length ? 0.25 : blockOpacity)).toString(16);
  }

  drawBlocks(filled, edged) {
    const heldOut = this.data.roleColours[TEST] + (this.rows.count ? "38" : "b0");
    const edge = this.fold ? "#00000050" : this.shapes.length ? INK : "#ffffff";
    for (const [block, shape] of this.blocksShown()) {
      const fill = this.fold ? this.isHeldOut(block) && !this.shapes.length && heldOut : this.blockColour(this.data.map.blockFacts.fold[block]);
      this.paint(shape, filled && fill, edged && edge, 0.8);
    }
  }

  blockAt(pixelX, pixelY) {
    const at = this.view.toLattice(pixelX, pixelY);
    return this.blocksShown().find(([, shape]) => this.holds(shape, ...at, 0))?.[0] ?? null;
  }
}
