// Which part of the map shows, and moving it by mouse, touch and keyboard.

const TAP_PIXELS = 6; // a pointer that moves farther is dragging
const MARGIN_PIXELS = 70; // left and right together, for the labels and the buttons
const DEEPEST_ZOOM = 8; // pixels for one step of the lattice

class Viewport {
  /** The callbacks are `moved()`, `pointed(x, y)`, `left(event)` and `picked(x, y, anyDistance)`. */
  constructor(canvas, size, callbacks) {
    Object.assign(this, { canvas, size }, callbacks);
    this.pointers = new Map();
    this.measure();
    this.showAll();
    new ResizeObserver(() => {
      if (matchMedia("print").matches) return; // a print shows the very view of the screen
      const zoom = this.scale / this.fitting;
      this.measure();
      this.scale = zoom * this.fitting;
      this.moved();
    }).observe(canvas);
    const listen = (type, handle) => canvas.addEventListener(type, handle.bind(this), { passive: false });
    listen("pointerdown", this.press);
    listen("pointermove", this.drag);
    listen("pointerup", this.release);
    listen("pointercancel", (event) => this.pointers.delete(event.pointerId));
    listen("pointerleave", this.left);
    // One finger scrolls the page, and two are for the map.
    for (const type of ["touchstart", "touchmove"]) listen(type, (event) => event.touches.length > 1 && event.preventDefault());
    listen("wheel", this.scroll);
    listen("keydown", this.key);
    listen("focus", () => this.canvas.matches(":focus-visible") && this.moved());
    listen("blur", this.moved);
  }

  measure() {
    this.width = this.canvas.clientWidth || 1;
    this.height = this.canvas.clientHeight || 1;
    this.fitting = Math.min(Math.max(this.width - MARGIN_PIXELS, 1) / this.size[0], this.height / this.size[1]);
  }

  showAll() {
    this.scale = this.fitting;
    this.centreOn(this.size[0] / 2, this.size[1] / 2);
  }

  centreOn(x, y) {
    this.centre = [x, y];
    this.moved();
  }

  toScreen(x, y) {
    return [(x - this.centre[0]) * this.scale + this.width / 2, (y - this.centre[1]) * this.scale + this.height / 2];
  }

  toLattice(x, y) {
    return [(x - this.width / 2) / this.scale + this.centre[0], (y - this.height / 2) / this.scale + this.centre[1]];
  }

  pan(right, down) {
    this.centreOn(...this.toLattice(this.width / 2 + right, this.height / 2 + down));
  }

  /** The point at x and y stays where it is. */
  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const fixed = this.toLattice(x, y);
    this.scale = Math.min(Math.max(this.scale * factor, this.fitting / 4), DEEPEST_ZOOM);
    const [nowX, nowY] = this.toScreen(...fixed);
    this.pan(nowX - x, nowY - y);
  }

  press(event) {
    this.canvas.setPointerCapture(event.pointerId);
    this.travel = this.pointers.size ? Infinity : 0;
    this.pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
  }

  drag({ pointerId, pointerType, offsetX: x, offsetY: y }) {
    if (!this.pointers.has(pointerId)) return this.pointed(x, y);
    const [lastX, lastY] = this.pointers.get(pointerId);
    const other = [...this.pointers].find(([id]) => id !== pointerId)?.[1];
    this.pointers.set(pointerId, [x, y]);
    this.travel += Math.hypot(x - lastX, y - lastY);
    if (!other) return pointerType === "touch" || this.pan(lastX - x, lastY - y);
    const apart = (x, y) => Math.max(Math.hypot(x - other[0], y - other[1]), 1);
    this.zoom(apart(x, y) / apart(lastX, lastY), ...other);
  }

  release(event) {
    if (this.pointers.delete(event.pointerId) && this.travel < TAP_PIXELS) this.picked(event.offsetX, event.offsetY, false);
  }

  scroll(event) {
    if (!event.ctrlKey && !event.metaKey) return; // a plain wheel scrolls the page; a pinch counts as Ctrl
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    this.zoom(Math.exp(-pixels / 300), event.offsetX, event.offsetY);
  }

  key(event) {
    const step = event.shiftKey ? 8 : 50;
    const action = {
      ArrowLeft: () => this.pan(-step, 0),
      ArrowRight: () => this.pan(step, 0),
      ArrowUp: () => this.pan(0, -step),
      ArrowDown: () => this.pan(0, step),
      "+": () => this.zoom(2),
      "=": () => this.zoom(2),
      "-": () => this.zoom(0.5),
      0: () => this.showAll(),
      Enter: () => this.picked(this.width / 2, this.height / 2, true),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
