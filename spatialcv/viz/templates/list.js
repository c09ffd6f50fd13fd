// The searchable list of rows.

const PAGE_OF_ROWS = 50;
const byId = (id) => document.getElementById(id);

/** An element with these children. Strings among them stay text. */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

class RowList {
  constructor(rows, select) {
    Object.assign(this, { rows, select, place: null, choice: ALL });
    byId("search").oninput = () => this.at(null);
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
    const role = choice === ALL ? -1 : +byId("role").value, number = text ? +text : NaN;
    const matching = rows.columns.map(({ labels }) => text && labels.map((label) => label.toLowerCase().includes(text)));
    const hasText = (row) => rows.positions[row] === number || rows.columns.some(({ codes }, k) => matching[k][codes[row]]);
    this.found = rows.where((row) => (place === null || rows.placeOfRow[row] === place)
      && (role < 0 || rows.role(row, choice) === role) && (!text || hasText(row)));
    const numbered = this.found.findIndex((row) => rows.positions[row] === number);
    if (numbered > 0) this.found.unshift(...this.found.splice(numbered, 1));

    const titles = ["Row", ...rows.columns.map(({ name }) => name), "Tested in fold"];
    if (choice !== ALL) titles.push(`Role in fold ${rows.folds[choice].fold}`);
    byId("rows").tHead.replaceChildren(element("tr", ...titles.map((title) => element("th", title))));
    byId("rows").tBodies[0].replaceChildren();
    byId("found").textContent = counted(this.found.length, "row") + (place === null ? "" : " at the chosen location");
    byId("everywhere").hidden = place === null;
    this.extend();
  }

  extend() {
    const { rows, choice } = this, body = byId("rows").tBodies[0], start = body.rows.length;
    for (const row of this.found.slice(start, start + PAGE_OF_ROWS)) {
      const button = Object.assign(element("button", `${rows.positions[row]}`), { onclick: () => this.select(row) });
      button.setAttribute("aria-label", `Show row ${rows.positions[row]}`);
      const cells = [button, ...rows.values(row), someOf(rows.testedIn(row)) || "none"];
      if (choice !== ALL) cells.push(rows.roleInWords(row, choice));
      body.append(element("tr", ...cells.map((cell) => element("td", cell))));
    }
    byId("more").hidden = body.rows.length >= this.found.length;
  }
}
