// The Cases page: one table, with its filters and its order kept in the URL.
"use strict";

(() => {
  const form = document.getElementById("filters");
  if (!form) return;
  const { element, counted } = zoo;
  const fields = form.elements;
  const table = document.getElementById("cases");
  const more = document.getElementById("more");
  const PAGE_ROWS = 200;
  const STRIP_WORDS = { p: "passed", f: "failed", s: "skipped", e: "unchecked", k: "flaky" };
  const configs = zooData.runs.map((config, column) => ({ ...config, column }));
  const cases = zooData.table.rows.map(([id, url, operators, cells]) => ({
    id,
    url,
    operators,
    source: id.split("/")[0],
    cells: cells.map(
      (cell) =>
        cell && { ...zooData.table.results[cell[0]], strip: cell[1], open: cell[2], unchecked: cell[3] },
    ),
  }));
  let matching = [];

  const shownConfigs = () => configs.filter(({ name }) => [name, ""].includes(fields.config.value));
  const distinct = (values) => [...new Set(values)].sort((x, y) => x.localeCompare(y, "en"));

  function fillFromUrl() {
    const query = new URLSearchParams(location.search);
    const choices = {
      config: configs.map((config) => config.name),
      status: ["passed", "failed", "regressed", "suspect", "skipped", "error"],
      stage: ["fetch", "import", "compile", "run", "verify"],
      cause: ["mismatch", "crash", "memory", "timeout", "diagnostic"],
      source: distinct(cases.map((item) => item.source)),
      operator: distinct(cases.flatMap((item) => item.operators)),
    };
    for (const field of fields) {
      const wanted = query.get(field.name) ?? "";
      // A value that nothing has is offered too: dropping the filter would show the wrong cases.
      for (const value of new Set([...(choices[field.name] ?? []), wanted])) {
        if (value && field.tagName === "SELECT") field.add(new Option(value, value));
      }
      field.value = wanted;
    }
  }

  function hasStatus(cell, status) {
    if (status === "regressed") return cell.open;
    if (status === "suspect") return cell.suspect;
    return cell.status === status || (status === "error" && cell.unchecked);
  }

  function filtered() {
    const want = Object.fromEntries(new FormData(form));
    const words = want.q.toLowerCase().split(/\s+/);
    const columns = shownConfigs().map((config) => config.column);
    const cellMatches = (id, cell) =>
      cell &&
      (!want.status || hasStatus(cell, want.status)) &&
      ["stage", "cause", "signature"].every((key) => !want[key] || cell[key] === want[key]) &&
      words.every((word) => `${id} ${cell.signature ?? ""}`.toLowerCase().includes(word));
    return cases.filter(
      (item) =>
        (!want.source || item.source === want.source) &&
        (!want.operator || item.operators.includes(want.operator)) &&
        columns.some((column) => cellMatches(item.id, item.cells[column])),
    );
  }

  // "case" or "config:NAME"; a leading "-" reverses it.
  function sortOrder() {
    const value = fields.sort.value || "case";
    return { key: value.replace(/^-/, ""), descending: value.startsWith("-") };
  }

  function sorted(items) {
    const { key, descending } = sortOrder();
    const config = configs.find(({ name }) => `config:${name}` === key);
    if (config) {
      const rank = ({ cells: { [config.column]: cell } }) =>
        !cell ? 9 : cell.open ? -1 : ({ error: 6, skipped: 7, passed: 8 }[cell.status] ?? cell.severity);
      items.sort((x, y) => rank(x) - rank(y));
    }
    return descending ? items.reverse() : items;
  }

  function heading(label, key) {
    const button = element("button", { type: "button", "data-sort": key }, label);
    const order = sortOrder();
    const direction = order.descending ? "descending" : "ascending";
    return element("th", order.key === key ? { "aria-sort": direction } : {}, button);
  }

  // On a phone the cells stack, and each then shows its `configName`.
  function resultCell(cell, configName) {
    if (!cell) return element("td", {});
    const label = `Recent results, oldest first: ${[...cell.strip].map((c) => STRIP_WORDS[c]).join(", ")}`;
    const marks = [...cell.strip].map((letter) => element("i", { class: letter }));
    const strip = element("span", { class: "strip", role: "img", "aria-label": label, title: label }, ...marks);
    return element(
      "td",
      configName ? { "data-config": configName } : {},
      element("span", { class: "recent" }, zoo.status(cell), strip),
      cell.open && element("span", { class: "tag bad" }, "regressed"),
      cell.unchecked && cell.status !== "error" && element("span", { class: "tag" }, "unchecked since"),
      cell.signature && element("span", { class: "why" }, cell.signature),
    );
  }

  function showMoreRows() {
    const body = table.tBodies[0];
    const shown = shownConfigs();
    const anchor = shown.length === 1 ? `#${shown[0].slug}` : "";
    for (const item of matching.slice(body.rows.length, body.rows.length + PAGE_ROWS)) {
      const link = element("a", { class: "case", href: item.url + anchor }, item.id);
      const cells = shown.map(({ column, name }) => resultCell(item.cells[column], !anchor && name));
      body.append(element("tr", {}, element("th", { scope: "row" }, link), ...cells));
    }
    more.hidden = body.rows.length === matching.length;
    more.textContent = `Show more (${(matching.length - body.rows.length).toLocaleString("en")} left)`;
  }

  function show() {
    matching = sorted(filtered());
    const headings = shownConfigs().map(({ name }) => heading(name, `config:${name}`));
    table.tHead.replaceChildren(element("tr", {}, heading("Case", "case"), ...headings));
    table.tBodies[0].replaceChildren();
    showMoreRows();
    const signature = fields.signature.value;
    document.getElementById("shown").replaceChildren(
      `${matching.length.toLocaleString("en")} of ${counted(cases.length, "case")}`,
      ...(signature ? [" with the cause ", element("code", {}, signature)] : []),
    );
    document.getElementById("clear").hidden = !zoo.queryOf(form).size;
    zoo.keepInUrl(form);
  }

  // A spreadsheet runs a cell that starts like a formula, also after a ; or tab that it splits on.
  function csvCell(value) {
    const defused = (value ?? "").replace(/(^|[;\t\r\n])(?=[\s"]*[=+\-@])/g, "$1'");
    return `"${defused.replaceAll('"', '""')}"`;
  }

  function downloadCsv() {
    const keys = ["status", "words", "stage", "cause", "signal", "signature"];
    const rows = matching.flatMap((item) =>
      shownConfigs()
        .filter(({ column }) => item.cells[column])
        .map(({ name, column }) => [
          item.id,
          name,
          ...keys.map((key) => item.cells[column][key]),
          item.operators.join(" "),
        ]),
    );
    rows.unshift(["case", "config", "status", "outcome", "stage", "cause", "signal", "signature", "operators"]);
    // The byte order mark makes Excel read UTF-8.
    const text = `\ufeff${rows.map((row) => `${row.map(csvCell).join(",")}\r\n`).join("")}`;
    const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
    element("a", { href, download: "cases.csv" }).click();
  }

  fillFromUrl();
  show();
  form.addEventListener("input", show);
  more.addEventListener("click", showMoreRows);
  document.getElementById("csv").addEventListener("click", downloadCsv);
  document.getElementById("clear").addEventListener("click", () => {
    for (const field of fields) field.value = "";
    show();
    fields.q.focus();
  });
  table.tHead.addEventListener("click", ({ target }) => {
    const key = target.dataset.sort;
    if (!key) return;
    const order = sortOrder();
    fields.sort.value = order.key === key && !order.descending ? `-${key}` : key;
    show();
    [...table.tHead.querySelectorAll("button")].find((button) => button.dataset.sort === key).focus();
  });
})();
