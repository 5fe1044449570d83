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
    cells: cells.map((cell) => cell && cellOf(...cell)),
  }));
  let matching = [];

  // `unjudged` is "unchecked" or "flaky" if the last build that tried the case left it so.
  function cellOf(result, strip, open, unjudged) {
    // `open` is the signature of an open regression, which a pass under other conditions lacks.
    const signature = typeof open === "string" ? open : undefined;
    return { signature, ...zooData.table.results[result], strip, open, unjudged };
  }

  const shownConfigs = () => configs.filter(({ name }) => [name, ""].includes(fields.config.value));
  const distinct = (values) => [...new Set(values)].sort((x, y) => x.localeCompare(y, "en"));

  function fillFromUrl() {
    const query = new URLSearchParams(location.search);
    const choices = {
      config: configs.map((config) => config.name),
      status: ["passed", "compiled", "failed", "regressed", "suspect", "flaky", "skipped", "error"],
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

  function hasStatus(cell, status, isCompileAskedFor) {
    const byStatus = {
      passed: cell.status === "passed" && !cell.flaky && (!cell.unrun || isCompileAskedFor),
      compiled: cell.unrun && !cell.flaky,
      failed: cell.status === "failed" && !cell.flaky,
      regressed: cell.open,
      suspect: cell.suspect,
      flaky: cell.unjudged === "flaky",
      skipped: cell.status === "skipped",
      error: cell.unjudged === "unchecked",
    };
    return Object.hasOwn(byStatus, status) && byStatus[status];
  }

  // Returns a test of whether a case fits the filters in one configuration.
  function cellFilter() {
    const want = Object.fromEntries(new FormData(form));
    const words = want.q.toLowerCase().split(/\s+/);
    const isBlocked = (cell) => cell && (cell.open || hasStatus(cell, "failed"));
    const hasIt = (cell) => isBlocked(cell) && cell.signature === want.signature;
    // An old link may name a crash by a signature that has since become sharper.
    const isExact = want.signature && cases.some((item) => shownConfigs().some(({ column }) => hasIt(item.cells[column])));
    const fitsSignature = isExact ? hasIt : (cell) => isBlocked(cell) && zoo.areOneCause(cell.signature, want.signature);
    return (item, config) => {
      const cell = item.cells[config.column];
      if (!cell) return false;
      const operators = item.operators.map((name) => (name.includes("::") ? name : `onnx.${name}`));
      const text = [item.id, cell.words, cell.signature, cell.unjudged, ...operators].join(" ").toLowerCase();
      return (
        (!want.source || item.source === want.source) &&
        (!want.operator || item.operators.includes(want.operator)) &&
        (!want.status || hasStatus(cell, want.status, config.compileOnly || want.stage === "compile")) &&
        ["stage", "cause"].every((key) => !want[key] || cell[key] === want[key]) &&
        (!want.signature || fitsSignature(cell)) &&
        words.every((word) => text.includes(word))
      );
    };
  }

  function filtered() {
    const [fits, shown] = [cellFilter(), shownConfigs()];
    return cases.filter((item) => shown.some((config) => fits(item, config)));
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
      cell.unjudged && cell.status !== "error" && !cell.flaky && element("span", { class: "tag" }, `${cell.unjudged} since`),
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
    document.getElementById("nothing").hidden = matching.length > 0;
    document.getElementById("clear").hidden = !zoo.queryOf(form).size;
    zoo.keepInUrl(form);
  }

  function csvCell(value) {
    const defused = (value ?? "").replace(new RegExp(zooData.table.formulaStart, "g"), "$1'");
    return `"${defused.replaceAll('"', '""')}"`;
  }

  function downloadCsv() {
    const keys = ["status", "words", "stage", "cause", "signal", "signature"];
    const fitsFilters = cellFilter();
    const rows = matching.flatMap((item) =>
      shownConfigs()
        .filter((config) => fitsFilters(item, config))
        .map(({ name, column }) => [
          item.id,
          name,
          ...keys.map((key) => item.cells[column][key]),
          item.operators.join(" "),
          [item.cells[column].open && "regressed", item.cells[column].unjudged].filter(Boolean).join(" "),
        ]),
    );
    rows.unshift(["case", "config", "status", "outcome", "stage", "cause", "signal", "signature", "operators", "tags"]);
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
