// Draws each chart when it comes into view. plotly.js is large, so it loads only then.
"use strict";

(() => {
  const sources = document.currentScript.dataset;
  // Its name is always the same, so no cache may answer for it.
  if (sources.latest) sources.latest += `?${Date.now()}`;
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const loading = new Map();
  const PIXELS_PER_TICK = 130;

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
    const yaxis = { rangemode: "tozero", ticksuffix: unit, exponentformat: unit ? "SI" : "e" };
    return { data: [{ ...line, meta: { colour: "link" } }], layout: { yaxis, showlegend: false } };
  }

  function runAxis(runs, width) {
    const step = Math.ceil(runs.length / Math.max(2, Math.floor(width / PIXELS_PER_TICK)));
    const versionsDiffer = new Set(runs.map((run) => run.version)).size > runs.length / 2;
    const ticks = [...runs.keys()].filter((position) => (runs.length - 1 - position) % step === 0);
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
      hovermode: "closest",
      hoverdistance: 40,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      margin: { l: 44, r: 24, t: 8, b: 28 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
    };
    return { data, layout, config: { displayModeBar: false, responsive: true } };
  }

  async function draw(box) {
    const { series, trend } = box.dataset;
    const own = box.querySelector("script")?.textContent;
    await Promise.all([load("plotly"), loadData("runs"), trend && loadData("trends")]);
    const position = zooData.runs.findIndex((candidate) => candidate.slug === series);
    const { runs } = zooData.runs[position];
    const figure = trend ? zooData.trends[position][trend] : figureOfCase(JSON.parse(own), runs);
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
  addEventListener("load", () =>
    document.querySelectorAll(".chart").forEach((box) => watcher.observe(box)),
  );
})();
