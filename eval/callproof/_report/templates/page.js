"use strict";
const filters = document.getElementById("filters");
if (filters) {
  const [search, show, category, count] = ["search", "show", "category", "count"].map((id) =>
    document.getElementById(id),
  );
  const cases = [...document.querySelectorAll(".case")];
  // A transcript waits in <noscript> as markup, in which every stranger's text is escaped.
  const waiting = (row) => row.querySelector("noscript");
  const ESCAPES = { "&lt;": "<", "&gt;": ">", "&#34;": '"', "&#39;": "'", "&amp;": "&" };
  const texts = new Map();

  const textOf = (row) => {
    if (!texts.has(row)) {
      const transcript = waiting(row)
        .textContent.replace(/<[^>]*>/g, " ")
        .replace(/&[#\w]+;/g, (escape) => ESCAPES[escape]);
      texts.set(row, `${row.firstElementChild.textContent} ${transcript}`.toLowerCase());
    }
    return texts.get(row);
  };

  const unfold = (event) => {
    const row = event.target.closest(".case");
    if (row && !row.querySelector(".body")) {
      row.insertAdjacentHTML("beforeend", waiting(row).textContent);
    }
  };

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

  addEventListener("click", unfold); // a key press on a summary is a click too
  addEventListener("toggle", unfold, true);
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
