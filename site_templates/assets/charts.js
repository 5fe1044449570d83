// Draws each chart when it comes into view. plotly.js is large, so it loads only then.
"use strict";

(() => {
  const sources = document.currentScript.dataset;
  // Its name is always the same, so no cache may answer for it.
  if (sources.latest) sources.latest += `?${Date.now()}`;
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const loading = new Map();
  const PIXELS_PER_TICK = 130;
  const boxes = [...document.querySelectorAll(".chart")];
  // Read now, since drawing replaces a box's content.
  const ownData = new Map(boxes.map((box) => [box, JSON.parse(box.querySelector("script")?.textContent ?? "null")]));

  function load(name) {
    if (!loading.has(name)) {
      const script = zoo.element("script", { src: zoo.root + sources[name] });
      loading.set(name, new Promise((loaded) => script.addEventListener("load", loaded)));
      document.head.append(script);
    }
    return loading.get(name);
  }

  // A case's page outlasts renderings, and so asks which data files are the present ones.
  async function loadData(name) {
    if (!sources[name]) {
      await load("latest");
      sources[name] = zooData.latest[name];
    }
    await load(name);
  }

  const colour = (name) =>
    getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

  // Plotly reads labels as HTML.
  const asText = (label) => label.replace(/[&<>]/g, (c) => `&#${c.charCodeAt(0)};`);

  function figureOfCase({ unit, x, y }, runs) {
    const line = { x, y, name: "", mode: runs.length > 60 ? "lines" : "lines+markers" };
    const yaxis = { rangemode: "tozero", ticksuffix: unit, exponentformat: unit || y.every(Number.isInteger) ? "SI" : "e" };
    return { data: [{ ...line, meta: { colour: "link" } }], layout: { yaxis, showlegend: false } };
  }

  // A tick for a build's last run, from the newest backwards, wherever there is room.
  function runAxis(runs, width) {
    const step = runs.length / Math.max(2, Math.floor(width / PIXELS_PER_TICK));
    const distinct = (key) => new Set(runs.map((run) => run[key])).size;
    const versionsDiffer = distinct("version") > distinct("identity") / 2;
    const ticks = [];
    for (let position = runs.length - 1; position >= 0; position--) {
      const endsABuild = runs[position].identity !== runs[position + 1]?.identity;
      if (endsABuild && (!ticks.length || ticks[0] - position >= step)) ticks.unshift(position);
    }
    const margin = Math.max(0.25, runs.length / 50);
    return {
      tickvals: ticks,
      ticktext: ticks.map((position) => asText(runs[position][versionsDiffer ? "version" : "date"])),
      range: [-margin, runs.length - 1 + margin],
      showgrid: false,
      zeroline: false,
    };
  }

  function themed(figure, runs, width) {
    const label = (position) => asText(`${runs[position].date}, ${runs[position].build}`);
    const data = figure.data.map((trace) => ({
      hovertemplate: "%{y}<br>%{customdata}",
      ...trace,
      customdata: trace.x.map(label),
      line: { color: colour(trace.meta.colour), width: 2 },
      marker: { ...trace.marker, color: colour(trace.meta.colour) },
    }));
    const axis = { gridcolor: colour("line"), zerolinecolor: colour("line"), automargin: true };
    const layout = {
      showlegend: true,
      ...figure.layout,
      xaxis: { ...axis, ...runAxis(runs, width), fixedrange: true },
      yaxis: { ...axis, ...figure.layout.yaxis, fixedrange: true },
      font: { color: colour("muted"), family: "system-ui, sans-serif", size: 12 },
      // Else a swipe on a phone would not scroll the page.
      dragmode: false,
      hovermode: "closest",
      hoverdistance: 40,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      margin: { l: 44, r: 24, t: 8, b: 28 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
    };
    return { data, layout, config: { displayModeBar: false, responsive: true } };
  }

  async function dataOf(box) {
    const { series, trend } = box.dataset;
    await Promise.all([loadData("runs"), trend && loadData("trends")]);
    const position = zooData.runs.findIndex((candidate) => candidate.slug === series);
    const { runs } = zooData.runs[position];
    const figure = trend ? zooData.trends[position][trend] : figureOfCase(ownData.get(box), runs);
    return { figure, runs };
  }

  function tableOf({ data, layout }, runs, title) {
    const { element } = zoo;
    const asPlain = (label) => new DOMParser().parseFromString(label, "text/html").body.textContent;
    const unit = layout.yaxis.ticksuffix ?? "";
    const number = (y) => (y && Math.abs(y) < 0.001 ? y.toExponential() : y.toLocaleString("en", { maximumFractionDigits: 6 }));
    const shown = (y) => (y === null ? "" : `${number(y)}${unit && !"%×".includes(unit) ? " " : ""}${unit}`);
    const columns = data.map((trace) => new Map(trace.x.map((x, n) => [x, trace.text?.[n] ?? shown(trace.y[n])])));
    const positions = [...new Set(data.flatMap((trace) => trace.x))].sort((x, y) => y - x);
    const row = (x) =>
      element(
        "tr",
        {},
        element("th", { scope: "row" }, element("a", { href: zoo.root + runs[x].url }, runs[x].build)),
        element("td", { class: "nowrap" }, runs[x].ran),
        ...columns.map((column) => element("td", { class: "number" }, column.get(x))),
      );
    const names = data.map((trace) => element("th", { class: "number" }, asPlain(trace.name) || title));
    const heading = element("thead", {}, element("tr", {}, element("th", {}, "Build"), element("th", {}, "Ran (UTC)"), ...names));
    const table = element("table", { class: "keeps-names" }, heading, element("tbody", {}, ...positions.map(row)));
    return element("div", { class: "scroll values", role: "region", tabindex: 0, "aria-label": `${title} as a table` }, table);
  }

  // For those without a mouse. It is made when it is first opened, as a year has many rows.
  function offerTable(box) {
    const details = zoo.element("details", {}, zoo.element("summary", { class: "muted" }, "Values"));
    const fill = async () => {
      const { figure, runs } = await dataOf(box);
      details.append(tableOf(figure, runs, box.parentElement.querySelector("figcaption").textContent));
    };
    details.addEventListener("toggle", fill, { once: true });
    box.after(details);
  }

  async function draw(box) {
    const [{ figure, runs }] = await Promise.all([dataOf(box), load("plotly")]);
    const paint = () => Plotly.react(box, themed(figure, runs, box.clientWidth));
    await paint();
    dark.addEventListener("change", paint);
    box.on("plotly_click", ({ points }) => (location.href = zoo.root + runs[points[0].x].url));
  }

  const watcher = new IntersectionObserver(
    (sightings) => {
      for (const { target } of sightings.filter((sighting) => sighting.isIntersecting)) {
        watcher.unobserve(target);
        draw(target);
      }
    },
    { rootMargin: "400px" },
  );
  boxes.forEach(offerTable);
  addEventListener("load", () => boxes.forEach((box) => watcher.observe(box)));
})();
