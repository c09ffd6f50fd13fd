// What is known of each row and location, and how to say it. A `choice` is a position in
// data.folds, or ALL. A `row` is a position among the rows on the page.

const ALL = -1;
const [TRAINING, TEST, EXCLUDED] = [0, 1, 2];
const TESTED_AND_TRAINED = 255; // ON_BOTH_SIDES in reasons.py
const ROLE_NAMES = ["training", "test", "excluded"];

const someOf = (items, most) => items.slice(0, most).join(", ") + (items.length > most ? ` and ${items.length - most} more` : "");

class Rows {
  constructor(data) {
    Object.assign(this, { pattern: [], states: [], columns: [] }, data.rows);
    this.folds = data.folds;
    this.count = this.pattern.length;
    this.placeOfRow = data.map?.placeOfRow;
    this.nPlaces = data.map?.places.x.length ?? 0;
    this.nPatterns = this.states.length / this.folds.length;
  }

  state(row, choice) {
    return this.states[choice * this.nPatterns + this.pattern[row]];
  }

  role(row, choice) {
    const state = this.state(row, choice);
    return state === TESTED_AND_TRAINED ? TEST : Math.min(state, EXCLUDED);
  }

  roleInWords(row, choice) {
    const state = this.state(row, choice);
    if (state === TESTED_AND_TRAINED) return "test and training at once, which is a leak";
    return state < EXCLUDED ? ROLE_NAMES[state] : `excluded, as ${this.reasons[state - EXCLUDED]}`;
  }

  /** The folds that test a row. If the picker lacks some folds, just the first. */
  testedIn(row) {
    if (this.firstFold) return this.firstFold[row] ? [this.firstFold[row] - 1] : [];
    return this.folds.filter((_, choice) => this.role(row, choice) === TEST).map(({ fold }) => fold);
  }

  values(row) {
    return this.columns.map(({ codes, labels }) => labels[codes[row]]);
  }

  where(isWanted) {
    const found = [];
    for (let row = 0; row < this.count; row++) if (isWanted(row)) found.push(row);
    return found;
  }

  at(place) {
    return this.where((row) => this.placeOfRow[row] === place);
  }

  /** For each location, one bit for each role that a row there has. */
  rolesByPlace(choice) {
    const bits = new Uint8Array(this.nPlaces);
    if (!this.nPlaces) return bits;
    for (let row = 0; row < this.count; row++) {
      const trainsToo = this.state(row, choice) === TESTED_AND_TRAINED;
      bits[this.placeOfRow[row]] |= (1 << this.role(row, choice)) | (trainsToo << TRAINING);
    }
    return bits;
  }

  /** For each location, its rows' fold in space within a repeat from 1, 0 for none, or -1 if they differ. */
  foldsByPlace(repeat) {
    const folds = new Int32Array(this.nPlaces);
    for (let row = 0; row < this.count && this.nPlaces; row++) {
      const place = this.placeOfRow[row], fold = this.foldInSpace[repeat]?.[row];
      if (fold) folds[place] = folds[place] === 0 || folds[place] === fold ? fold : -1;
    }
    return folds;
  }

  /** Lines of text about one row, or about all the rows at one location. */
  describe(rows, choice) {
    const lines = [rows.length === 1 ? `Row ${this.positions[rows[0]]}` : `${counted(rows.length, "row")} at this location`];
    for (const { name, codes, labels } of this.columns) {
      const code = codes[rows[0]];
      if (rows.every((row) => codes[row] === code)) lines.push(`${name}: ${labels[code]}`);
    }
    const alike = this.firstFold ? rows : [...new Map(rows.map((row) => [this.pattern[row], row])).values()];
    const folds = [...new Set(alike.flatMap((row) => this.testedIn(row)))].sort((a, b) => a - b);
    lines.push(folds.length ? `${this.firstFold ? "First tested" : "Tested"} in fold${folds.length > 1 ? "s" : ""} ${someOf(folds, 40)}` : "Never tested");
    if (choice === ALL) return lines;

    const heading = `In fold ${this.folds[choice].fold}:`;
    if (rows.length === 1) return [...lines, `${heading} ${this.roleInWords(rows[0], choice)}`];
    const tally = new Map();
    for (const row of rows) {
      const role = this.roleInWords(row, choice);
      tally.set(role, (tally.get(role) ?? 0) + 1);
    }
    const byRole = [...tally].sort(([a], [b]) => b.localeCompare(a));
    return [...lines, heading, ...byRole.map(([role, n]) => `${n.toLocaleString("en")} ${role}`)];
  }
}
