// The searchable list of rows.

const PAGE_OF_ROWS = 50;

class RowList {
  constructor(rows, select) {
    Object.assign(this, { rows, select, place: null, choice: ALL });
    byId("search").oninput = () => this.at(null);
    byId("search").onkeydown = ({ key }) => key === "Enter" && this.found.length && this.select(this.found[0]);
    byId("role").onchange = () => this.filter();
    byId("everywhere").onclick = () => this.at(null);
    byId("more").onclick = () => this.extend();
  }

  choose(choice) {
    this.choice = choice;
    byId("role").disabled = choice === ALL;
    this.filter();
  }

  /** List the rows at one location, or with null those anywhere. */
  at(place) {
    this.place = place;
    if (place !== null) byId("search").value = "";
    this.filter();
  }

  filter() {
    const { rows, place, choice } = this, text = byId("search").value.trim().toLowerCase();
    const role = choice === ALL ? -1 : +byId("role").value;
    const wanted = rows.where((row) => (place === null || rows.placeOfRow[row] === place) && (role < 0 || rows.role(row, choice) === role));
    this.found = text ? this.matches(wanted, text) : wanted;

    const titles = ["Row", ...rows.columns.map(({ name }) => name), rows.firstFold ? "First tested in fold" : "Tested in fold"];
    if (choice !== ALL) titles.push(`Role in fold ${rows.folds[choice].fold}`);
    byId("rows").tHead.replaceChildren(element("tr", ...titles.map((title) => element("th", title))));
    byId("rows").tBodies[0].replaceChildren();
    byId("found").textContent = counted(this.found.length, "row") + (place === null ? "" : " at the chosen location");
    byId("everywhere").hidden = place === null;
    this.extend();
  }

  /** The rows that have the text, or each of its words. Exact values lead, and then row numbers. */
  matches(rows, text) {
    const { columns, positions } = this.rows, [EXACT, NUMBERED, PARTIAL] = [0, 1, 2];
    const judge = (word) => {
      const ranks = columns.map(({ labels }) => labels.map((label) => {
        const value = label.toLowerCase();
        return value === word ? EXACT : value.includes(word) ? PARTIAL : Infinity;
      }));
      return (row) => columns.reduce((best, { codes }, k) => Math.min(best, ranks[k][codes[row]]), positions[row] === +word ? NUMBERED : Infinity);
    };
    const whole = judge(text), words = /\s/.test(text) ? text.split(/\s+/).map(judge) : [whole];
    const byRank = [];
    for (const row of rows) {
      const rank = Math.min(whole(row), words.reduce((sum, word) => sum + word(row), 0));
      if (rank < Infinity) (byRank[rank] ??= []).push(row);
    }
    return byRank.flat();
  }

  extend() {
    const { rows, choice } = this, body = byId("rows").tBodies[0], start = body.rows.length;
    for (const row of this.found.slice(start, start + PAGE_OF_ROWS)) {
      const button = Object.assign(element("button", `${rows.positions[row]}`), { onclick: () => this.select(row) });
      button.setAttribute("aria-label", `Show row ${rows.positions[row]}`);
      const cells = [button, ...rows.values(row), someOf(rows.testedIn(row), 12) || "none"];
      if (choice !== ALL) cells.push(rows.roleInWords(row, choice));
      body.append(element("tr", ...cells.map((cell) => element("td", cell))));
    }
    byId("more").hidden = body.rows.length >= this.found.length;
  }
}
