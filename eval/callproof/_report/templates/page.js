"use strict";
const filters = document.getElementById("filters");
if (filters) {
  const [search, clear, count] = ["search", "clear", "count"].map((id) =>
    document.getElementById(id),
  );
  const selects = [...filters.querySelectorAll("select")];
  const controls = [search, ...selects];
  const cases = [...document.querySelectorAll(".case")];
  const values = new Map(cases.map((row) => [row, JSON.parse(row.dataset.values)]));
  // A transcript waits in <noscript> as markup, in which every stranger's text is escaped.
  const waiting = (row) => row.querySelector("noscript");
  const ESCAPES = { "&lt;": "<", "&gt;": ">", "&#34;": '"', "&#39;": "'", "&amp;": "&" };
  const texts = new Map();
  let linked = null; // the case that the address names, which no filter hides

  const textOf = (row) => {
    if (!texts.has(row)) {
      const transcript = waiting(row)
        .textContent.replace(/<[^>]*>/g, " ")
        .replace(/&[#\w]+;/g, (escape) => ESCAPES[escape]);
      texts.set(row, `${row.firstElementChild.textContent} ${transcript}`.toLowerCase());
    }
    return texts.get(row);
  };

  const unfold = (row) => {
    if (row && !row.querySelector(".body")) {
      row.insertAdjacentHTML("beforeend", waiting(row).textContent);
    }
  };

  const apply = () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    let shown = 0;
    for (const row of cases) {
      const fits =
        row === linked ||
        (selects.every(({ name, value }) => !value || values.get(row)[name].includes(value)) &&
          words.every((word) => textOf(row).includes(word)));
      if (row.hidden === fits) row.hidden = !fits;
      shown += fits;
    }
    count.textContent = `${shown.toLocaleString("en")} of ${cases.length.toLocaleString("en")}`;
    clear.disabled = controls.every((control) => !control.value);
  };

  const writeAddress = () => {
    const chosen = controls.filter(({ value }) => value).map(({ name, value }) => [name, value]);
    const address = new URLSearchParams(linked ? [...chosen, ["case", linked.dataset.name]] : chosen);
    history.replaceState(null, "", `#${address.toString() || "cases"}`);
  };

  const caseNamed = (name) => {
    const find = (fits) => cases.find((row) => fits(row.dataset.name));
    return find((own) => own === name) ?? find((own) => own.startsWith(`${name}/`)) ?? null;
  };

  const readAddress = () => {
    const hasValues = location.hash.includes("=");
    const address = new URLSearchParams(location.hash.slice(1));
    for (const control of controls) {
      // The envelope calls the server's side "deployment".
      const value = address.get(control.name) ?? "";
      control.value = control.name === "side" && value === "deployment" ? "server" : value;
      if (control.selectedIndex === -1) control.add(new Option(value, value, false, true));
    }
    linked = address.has("case") ? caseNamed(address.get("case")) : null;
    apply();
    if (linked) {
      unfold(linked);
      linked.open = true;
      linked.firstElementChild.focus({ preventScroll: true });
    } else if (address.has("case")) {
      count.textContent = `No case here is named ${address.get("case")}.`;
    }
    if (hasValues) (linked ?? filters).scrollIntoView();
  };

  const refilter = () => {
    linked = null;
    apply();
    writeAddress();
  };

  addEventListener("click", ({ target }) => {
    unfold(target.closest(".case")); // a key press on a summary is a click too
    if (target.closest("a")?.hash === location.hash) readAddress(); // which brings no hashchange
    const row = target.closest(".case > summary")?.parentElement;
    if (row && (!row.open || row === linked)) {
      linked = row.open ? null : row;
      writeAddress();
    }
  });
  addEventListener("toggle", ({ target }) => unfold(target.closest(".case")), true);
  filters.hidden = false;
  filters.addEventListener("input", refilter);
  filters.addEventListener("submit", (event) => event.preventDefault());
  clear.addEventListener("click", () => {
    for (const control of controls) control.value = "";
    refilter();
  });
  addEventListener("hashchange", readAddress);
  addEventListener("pageshow", readAddress); // a browser may have restored other values
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      search.focus();
    }
  });
}
