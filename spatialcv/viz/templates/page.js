// Join the picker, the map and the list.

class FoldsPage {
  constructor(data) {
    Object.assign(this, { data, rows: new Rows(data), choice: ALL, subject: null });
    if (data.rows) this.list = new RowList(this.rows, (row) => this.selectRow(row));
    if (data.map) this.addMap(document.querySelector("canvas"));
    const picker = byId("picker");
    data.folds.forEach(({ fold }, choice) => picker.add(new Option(`Fold ${fold}`, choice)));
    picker.onchange = () => this.choose(+picker.value);
    for (const [id, step] of [["previous", -1], ["next", 1]]) {
      byId(id).onclick = () => this.choose(((picker.selectedIndex + step + picker.length) % picker.length) - 1);
    }
    this.choose(ALL);
  }

  addMap(canvas) {
    const painter = (this.painter = new Painter(canvas, this.data, this.rows));
    const left = () => (byId("tip").hidden = true);
    const view = (painter.view = new Viewport(canvas, this.data.map.lattice.size, {
      moved: () => left() && painter.redraw(),
      left,
      pointed: (x, y) => this.showTip(this.subjectAt(x, y), x, y),
      picked: (x, y, anyDistance) => {
        this.select(this.subjectAt(x, y, anyDistance));
        this.list?.at(painter.selected);
        byId("details").scrollIntoView({ block: "nearest" });
      },
    }));
    byId("closer").onclick = () => view.zoom(2);
    byId("farther").onclick = () => view.zoom(0.5);
    byId("whole").onclick = () => view.showAll();
  }

  /** The rows at a pixel, or else the block there, or null. */
  subjectAt(x, y, anyDistance = false) {
    const place = this.painter.placeAt(x, y, anyDistance);
    if (place !== null) return { place, rows: this.rows.at(place) };
    const block = this.painter.blockAt(x, y);
    return block === null ? null : { block };
  }

  describe(subject) {
    if (!subject) return "";
    if (subject.rows) return this.rows.describe(subject.rows, this.choice).join("\n");
    const { block } = subject, facts = this.data.map.blockFacts, chosen = this.data.folds[this.choice];
    const heading = `Block ${facts.block[block]}, with ${counted(facts.n_rows[block], "row")}`;
    if (!chosen) return `${heading}\n${this.foldWord} ${facts.fold[block]}`;
    return `${heading}\n${this.painter.isHeldOut(block) ? "Held out" : "Not held out"} in fold ${chosen.fold}`;
  }

  get foldWord() {
    return this.data.crossed ? "Fold in space" : "Fold";
  }

  showTip(subject, x, y) {
    const tip = byId("tip"), { width, height } = this.painter.view;
    Object.assign(tip, { textContent: this.describe(subject), hidden: !subject });
    tip.style.left = `${Math.max(Math.min(x + 14, width - tip.offsetWidth), 0)}px`;
    tip.style.top = `${y + 16 + tip.offsetHeight > height ? y - 12 - tip.offsetHeight : y + 16}px`;
  }

  select(subject) {
    this.subject = subject;
    byId("details").textContent = this.describe(subject);
    if (!this.painter) return;
    this.painter.selected = subject?.place ?? null;
    this.painter.redraw();
  }

  selectRow(row) {
    const place = this.rows.placeOfRow?.[row], { painter } = this;
    this.select({ place, rows: [row] });
    painter?.view.centreOn(painter.places.x[place], painter.places.y[place]);
    byId("details").scrollIntoView({ block: "end" });
  }

  choose(choice) {
    byId("picker").value = this.choice = choice;
    this.painter?.choose(choice);
    this.list?.choose(choice);
    this.select(this.subject);
    const fold = this.data.folds[choice];
    const nRinged = this.painter?.countPlaces((look) => look.ring);
    byId("caption").textContent = (fold ? this.foldCaption(fold, nRinged) : this.overallCaption(nRinged)).filter(Boolean).join(" ");
    if (this.painter) this.showLegend(fold, nRinged);
    for (const bar of document.querySelectorAll("[data-fold]")) bar.classList.toggle("chosen", +bar.dataset.fold === fold?.inTime);
  }

  overallCaption(nRinged) {
    const { nRepeats } = this.data;
    return [
      "Pick a fold to see its test, training and excluded rows.",
      nRepeats > 1 && this.painter && `The map shows repeat 0, the first of ${nRepeats}.`,
      nRinged && `Rows of several folds share ${counted(nRinged, "location")}.`,
    ];
  }

  foldCaption({ fold, repeat, inSpace, inTime, counts, periods }, nRinged) {
    const { nRepeats, crossed, roleColours } = this.data;
    const which = [nRepeats > 1 && `repeat ${repeat}`, crossed && `${inSpace} in space, ${inTime} in time`].filter(Boolean);
    const sizes = [TEST, TRAINING, EXCLUDED].map((role) => `${counts[role].toLocaleString("en")} ${ROLE_NAMES[role]}`);
    const nTested = this.painter?.countPlaces((look) => look.colours.includes(roleColours[TEST]));
    const repeated = nTested && (nRinged || this.rows.nPlaces < this.rows.count);
    return [
      `Fold ${fold}${which.length ? ` (${which.join("; ")})` : ""}: ${sizes.join(", ")}.`,
      periods,
      repeated && `Test rows are at ${counted(nTested, "location")}, and ${nRinged ? nRinged.toLocaleString("en") : "none"} of those also train.`,
    ];
  }

  showLegend(fold, nRinged) {
    const { foldColours, roleColours, zoneColour } = this.data, { painter } = this;
    const filled = (colour) => ({ background: colour }), edged = (colour) => ({ border: `2px solid ${colour}` });
    const ringed = { ...edged(INK), borderRadius: "50%" };
    const several = { background: `linear-gradient(90deg, ${roleColours[TEST]} 50%, ${roleColours[EXCLUDED]} 50%)`, borderRadius: "50%" };
    const byFold = foldColours.map((colour, k) => [`${this.foldWord} ${k}`, filled(colour)]);
    const byRole = ["Training", "Test", "Excluded"].map((name, role) => [name, filled(roleColours[role])]);
    const entries = !fold ? [...(byFold.length <= 12 ? byFold : []), nRinged && ["Several folds", ringed]] : [
      ...(this.rows.count ? byRole : []),
      painter.countPlaces((look) => look.colours.length > 1) && ["Several roles", several],
      nRinged && ["On both sides", ringed],
      painter.blocks.length && ["Held-out block", edged(INK)],
      painter.zone && ["Buffer", edged(zoneColour)],
    ];
    byId("legend").replaceChildren(...entries.filter(Boolean).map(([name, style]) => {
      const swatch = element("i");
      Object.assign(swatch.style, style);
      return element("span", swatch, name);
    }));
  }
}

const ready = unpack(JSON.parse(byId("data").textContent)).then((data) => new FoldsPage(data));
