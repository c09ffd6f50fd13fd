// The report's map of the errors at each place.

class ErrorMap {
  constructor(data) {
    Object.assign(this, { data, painter: new Painter(document.querySelector("canvas"), data.map, null) });
    this.frame = new MapFrame(this.painter, this);
    const picker = byId("picker");
    data.layers.forEach(({ name }, k) => picker.add(new Option(name, k)));
    picker.onchange = () => this.show(data.layers[picker.value]);
    this.show(data.layers[0]);
  }

  show(layer) {
    const { name, colours, labels, used, level } = (this.layer = layer), last = colours.length - 1;
    // The largest errors are drawn last, and larger.
    const isLarge = (k) => k === last || (k === 0 && layer !== this.data.layers[0]);
    Object.assign(this.painter, { lookOf: level, looks: colours.map((colour, k) => ({ colours: [colour], edge: "#555555", layer: +isLarge(k) })) });
    this.painter.redraw();
    this.frame.showLegend(labels.map((label, k) => ({ name: label, fills: [colours[k]] })).filter((_, k) => used[k]));
    byId("caption").textContent = this.heading().slice(1).join(" ");
  }

  heading() {
    return [this.data.title, `${this.layer.name} at each place, out of fold.`, ...this.data.remarks];
  }

  subjectAt(x, y, anyDistance = false) {
    const place = this.painter.placeAt(x, y, anyDistance);
    return place === null ? null : { place };
  }

  describe(subject) {
    return subject ? this.data.columns.map(({ name, codes, labels }) => `${name}: ${labels[codes[subject.place]]}`).join("\n") : "";
  }

  pick(subject) {
    byId("details").textContent = this.describe(subject);
    this.painter.selected = subject?.place ?? null;
    this.painter.redraw();
  }
}

const ready = unpack(JSON.parse(byId("data").textContent)).then((data) => new ErrorMap(data));
