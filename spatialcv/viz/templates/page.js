// Join the picker, the map and the list.

class FoldsPage {
  constructor(data) {
    Object.assign(this, { data, rows: new Rows(data), choice: ALL, repeat: 0, subject: null });
    if (data.rows) this.list = new RowList(this.rows, (row) => this.selectRow(row));
    if (data.map) {
      this.painter = new FoldPainter(document.querySelector("canvas"), data, this.rows);
      this.frame = new MapFrame(this.painter, this);
    }
    const picker = byId("picker");
    this.fillPicker(picker);
    picker.onchange = () => this.go(picker.value);
    for (const [id, step] of [["previous", -1], ["next", 1]]) {
      byId(id).onclick = () => this.go(picker.options[(picker.selectedIndex + step + picker.length) % picker.length].value);
    }
    addEventListener("hashchange", () => this.show(location.hash.slice(1)));
    this.show(location.hash.slice(1));
  }

  /** An option's value is what the address has for it, such as "fold=7". */
  fillPicker(picker) {
    const { folds, nRepeats } = this.data;
    for (let repeat = 0; repeat < nRepeats; repeat++) {
      const group = nRepeats > 1 ? picker.appendChild(Object.assign(element("optgroup"), { label: `Repeat ${repeat}` })) : picker;
      if (!repeat || this.data.rows?.foldInSpace[repeat] || this.painter?.blocks.length) {
        group.append(new Option(nRepeats > 1 ? `All folds of repeat ${repeat}` : "All folds", repeat ? `repeat=${repeat}` : "all"));
      }
      for (const { fold } of folds.filter((each) => each.repeat === repeat)) group.append(new Option(`Fold ${fold}`, `fold=${fold}`));
    }
  }

  go(address) {
    this.show(address);
    if (location.protocol !== "about:") history.replaceState(null, "", `#${address}`); // a notebook's frame has none
  }

  show(address) {
    const picker = byId("picker");
    picker.value = address;
    const isLacking = picker.selectedIndex < 0;
    if (isLacking) picker.value = "all";
    const [kind, number] = picker.value.split("=");
    this.choice = kind === "fold" ? this.data.folds.findIndex(({ fold }) => fold === +number) : ALL;
    const fold = this.data.folds[this.choice];
    this.repeat = fold?.repeat ?? +(number ?? 0);
    this.painter?.choose(this.choice, this.repeat);
    this.list?.choose(this.choice);
    this.select(this.subject);
    const nRinged = this.painter?.countPlaces((look) => look.ring);
    this.sentences = (fold ? this.foldCaption(fold, nRinged) : this.overallCaption(nRinged)).filter(Boolean);
    const lack = isLacking && address ? [`This page has no ${address.replace("=", " ")}.`] : [];
    byId("caption").textContent = [...lack, ...this.sentences].join(" ");
    this.frame?.showLegend((fold ? this.foldLegend(nRinged) : this.overallLegend(nRinged)).filter(Boolean));
    for (const bar of document.querySelectorAll("[data-fold]")) bar.classList.toggle("chosen", +bar.dataset.fold === fold?.inTime);
  }

  heading() {
    return [this.data.title, ...this.sentences, ...this.data.remarks];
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

  pick(subject) {
    this.select(subject);
    this.list?.at(this.painter.selected);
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

  overallCaption(nRinged) {
    const { nRepeats, foldColours, nDistinct } = this.data, hasBlocks = this.painter?.blocks.length;
    return [
      nRepeats > 1 && this.painter && `The map shows repeat ${this.repeat}, of repeats 0 to ${nRepeats - 1}.`,
      hasBlocks && `A block's number is its ${this.foldWord.toLowerCase()}, and shows where there is room.`,
      hasBlocks && foldColours.length > nDistinct && `Colours repeat after ${nDistinct} folds.`,
      nRinged && `Rows of several folds share ${counted(nRinged, "location")}.`,
    ];
  }

  foldCaption({ fold, repeat, inSpace, inTime, counts, periods }, nRinged) {
    const { nRepeats, crossed, roleColours, hasBuffer } = this.data;
    const which = [nRepeats > 1 && `repeat ${repeat}`, crossed && `${inSpace} in space, ${inTime} in time`].filter(Boolean);
    const sizes = [TEST, TRAINING, EXCLUDED].map((role) => `${counts[role].toLocaleString("en")} ${ROLE_NAMES[role]}`);
    const nTested = this.painter?.countPlaces((look) => look.colours.includes(roleColours[TEST]));
    const repeated = nTested && (nRinged || this.rows.nPlaces < this.rows.count);
    return [
      `Fold ${fold}${which.length ? ` (${which.join("; ")})` : ""}: ${sizes.join(", ")}.`,
      periods,
      repeated && `Test rows are at ${counted(nTested, "location")}, and ${nRinged ? nRinged.toLocaleString("en") : "none"} of those also train.`,
      hasBuffer && this.painter && !this.painter.zone && "This fold's buffer applies, but its edge is not drawn.",
    ];
  }

  overallLegend(nRinged) {
    const { foldColours, nDistinct } = this.data, { painter } = this, first = this.repeat * foldColours.length;
    const onBlocks = painter.blocks.length && !painter.shapes.length;
    const entry = (colour, k) => ({ name: `${this.foldWord} ${first + k}`, fills: [onBlocks ? painter.blockColour(k) : colour] });
    return [
      ...(foldColours.length <= nDistinct ? foldColours.map(entry) : []),
      nRinged && { name: "Several folds", edge: INK, round: true },
      this.areaEntry(),
    ];
  }

  foldLegend(nRinged) {
    const { roleColours, zoneColour } = this.data, { painter } = this;
    const byRole = ["Training", "Test", "Excluded"].map((name, role) => ({ name, fills: [roleColours[role]] }));
    return [
      ...(this.rows.count ? byRole : []),
      painter.countPlaces((look) => look.colours.length > 1) && { name: "Several roles", fills: roleColours.slice(1), round: true },
      nRinged && { name: "On both sides", edge: INK, round: true },
      painter.blocks.length && { name: "Held-out block", edge: INK },
      painter.zone && { name: "Buffer", edge: zoneColour },
      this.areaEntry(),
    ];
  }

  areaEntry() {
    const [fill, edge] = this.data.areaColours;
    return this.painter.area.length && { name: "Prediction area", fills: [fill], edge, dashed: true };
  }
}

const ready = unpack(JSON.parse(byId("data").textContent)).then((data) => new FoldsPage(data));
