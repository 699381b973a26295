"use strict";
const filters = document.getElementById("filters");
if (filters) {
  const [search, show, category, count] = ["search", "show", "category", "count"].map((id) =>
    document.getElementById(id),
  );
  const cases = [...document.querySelectorAll(".case")];
  const texts = new Map();
  const textOf = (row) => texts.get(row) ?? texts.set(row, row.textContent.toLowerCase()).get(row);

  const apply = () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    let shown = 0;
    for (const row of cases) {
      const fits =
        (!show.value || row.dataset.tags.split(" ").includes(show.value)) &&
        (!category.value || row.dataset.category === category.value) &&
        words.every((word) => textOf(row).includes(word));
      if (row.hidden === fits) row.hidden = !fits;
      shown += fits;
    }
    count.textContent = `${shown.toLocaleString("en")} of ${cases.length.toLocaleString("en")}`;
  };

  filters.hidden = false;
  filters.addEventListener("input", apply);
  addEventListener("pageshow", apply); // a browser may restore the controls' values
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      search.focus();
    }
  });
  apply();
}
