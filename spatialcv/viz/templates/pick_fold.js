// Show one fold, or all of them, when the picker changes. The arguments come from webmap.py.
const all = cb_obj.value === "all";
const choice = choices[cb_obj.value];

for (const legend of overview_legend) legend.visible = all;
for (const legend of role_legend) legend.visible = !all;
caption.text = choice.caption;

for (const source of row_sources) {
  const { slot, overview } = source.data;
  const offset = all ? 0 : choice.line * n_drawn;
  const shade = Array.from(slot, (s, i) => (all ? overview[i] : roles.data.role[offset + s]));
  const size = shade.map((s) => (s === TEST ? choice.test_size : point_size));
  source.data = { ...source.data, shade, size };
}
for (const source of block_sources) {
  const shade = Array.from(source.data.fold, (fold, i) =>
    all ? source.data.overview[i] : fold === choice.in_space ? TEST : BLANK);
  source.data = { ...source.data, shade };
}
for (const filter of repeat_filters) filter.group = String(choice.repeat);
for (const filter of zone_filters) filter.group = String(choice.in_space);
for (const box of highlights) {
  box.setv({ visible: choice.bar !== null, top: choice.bar - 0.48, bottom: choice.bar + 0.48 });
}
