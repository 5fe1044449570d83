// The Compare page: two runs from the URL, and their changes by kind and cause.
"use strict";

(() => {
  const form = document.getElementById("choice");
  if (!form) return;
  const { element, counted } = zoo;
  const { a, b, kind } = form.elements;
  const KINDS = {
    regressed: { title: "Regressed", tint: "bad" },
    fixed: { title: "Fixed", tint: "good" },
    changed: { title: "Changed" },
    "suite-changed": { title: "Suite changed" },
    flaky: { title: "Flaky" },
    unchecked: { title: "Unchecked" },
    steps: { title: "Performance and accuracy" },
    new: { title: "New", across: "Judged only in the second", brief: true },
    removed: { title: "Removed", across: "Only in the first", brief: true },
    skipped: { title: "Skipped", across: "Skipped only in the second", brief: true },
    unskipped: { title: "Unskipped", across: "Skipped only in the first", brief: true },
  };
  const runs = new Map(
    zooData.runs.flatMap((config, series) =>
      config.runs.map((run, position) => [run.id, { ...run, config, series, position }]),
    ),
  );

  function label(config, run) {
    const size = run.leftOut ? `partial, ${counted(run.cases, "case")}` : counted(run.cases, "case");
    // A closed picker shows only the start, so what tells runs apart comes early.
    const state = !run.complete && "incomplete";
    const parts = [config.name, `${run.version}, ${run.date}`, size, state, `ran ${run.ran}`, run.build, run.id];
    return parts.filter(Boolean).join(" · ");
  }

  function offerRuns(select) {
    for (const config of zooData.runs) {
      const options = config.runs.map((run) => new Option(label(config, run), run.id));
      select.append(element("optgroup", { label: config.name }, ...options.reverse()));
    }
  }

  // As on the overview: the last run of the previous build, or else the run before.
  function baselineOf(run) {
    const earlier = run.config.runs.slice(0, run.position);
    return earlier.findLast((other) => other.identity !== run.identity) ?? earlier.at(-1) ?? run;
  }

  // The longest of those that are not stale: neither an abandoned one, nor someone's experiment.
  function mainConfig() {
    const live = zooData.runs.filter((config) => !config.stale);
    return live.reduce((x, y) => (y.runs.length > x.runs.length ? y : x));
  }

  // Returns the ids in the URL that this site does not have.
  function chooseFromUrl() {
    const query = new URLSearchParams(location.search);
    const second = runs.get(query.get("b")) ?? runs.get(mainConfig().runs.at(-1).id);
    b.value = second.id;
    a.value = (runs.get(query.get("a")) ?? baselineOf(second)).id;
    const wanted = Object.hasOwn(KINDS, query.get("kind")) ? query.get("kind") : "";
    kind.replaceChildren(new Option("", wanted));
    return ["a", "b"].map((key) => query.get(key)).filter((id) => id && !runs.has(id));
  }

  const isForwards = (first, second) => first.series === second.series && first.position <= second.position;

  function runsBetween(first, second) {
    const later = isForwards(first, second) ? second.config.runs.slice(first.position + 1, second.position + 1) : [];
    return later.map(({ id }) => runs.get(id));
  }

  // Those that the runs after the first found. A rerun finds its build's steps again.
  function stepsBetween(first, second) {
    const found = new Map();
    const { cases, runs: replayed } = zooData.standings.series[second.series];
    for (const run of runsBetween(first, second)) {
      for (const [number, figure, before, after, ratio, worse] of replayed[run.position].steps) {
        const [id, url] = cases[number];
        found.set(`${number} ${figure} ${run.identity}`, { kind: "steps", id, url, figure, before, after, ratio, worse, run });
      }
    }
    return [...found.values()].sort((x, y) => y.worse - x.worse);
  }

  // The two runs need not be those that gave the verdicts, as after nights of errors.
  function withCulprits(changes, first, second) {
    const found = new Map();
    const { cases, runs: replayed } = zooData.standings.series[second.series];
    for (const firstBad of runsBetween(first, second)) {
      for (const [number, id] of replayed[firstBad.position].lastGood) {
        found.set(cases[number][0], { lastGood: runs.get(id), firstBad });
      }
    }
    const isOpen = (change) => change.kind === "regressed" && !change.after.expected;
    return changes.map((change) => ({ ...change, ...(isOpen(change) && found.get(change.id)) }));
  }

  function offerKinds(byKind, isAcross) {
    const chosen = kind.value;
    const count = (name) => byKind.get(name)?.length ?? 0;
    const words = (name) => (isAcross && KINDS[name].across?.toLowerCase()) || name;
    const options = Object.keys(KINDS).map((name) => new Option(`${words(name)} (${count(name)})`, name));
    kind.replaceChildren(new Option("any", ""), ...options);
    kind.value = chosen;
  }

  function setupChange(first, second) {
    const [old, now] = [first, second].map((run) => {
      const { setups, runs: replayed } = zooData.standings.series[run.series];
      return setups[replayed[run.position].setup];
    });
    const only = (words, others) => words.filter((word) => !others.includes(word)).join(" ") || "none";
    const differs = JSON.stringify(old) !== JSON.stringify(now);
    return differs && `Flags, target or libraries differ. First only: ${only(old, now)}. Second only: ${only(now, old)}.`;
  }

  function noticesFor(first, second) {
    const notices = [setupChange(first, second)].filter(Boolean);
    if (first.series === second.series && first.position > second.position) {
      notices.push("The order is reversed: the first run is the newer, so its fixes show as regressions.");
    }
    if (first.series === second.series && first !== second && first.identity === second.identity) {
      notices.push("Both runs are of one build.");
    }
    if (!isForwards(first, second)) {
      notices.push("Figures are compared only from an older run to a newer one of one configuration.");
    }
    for (const run of new Set([first, second])) {
      if (!run.complete) notices.push(`Run ${run.id} is incomplete.`);
      if (run.leftOut) notices.push(`Run ${run.id} is partial: earlier runs speak for ${counted(run.leftOut, "case")}.`);
    }
    for (const config of new Set([first.config, second.config])) {
      if (config.compileOnly) notices.push(`In ${config.name}, a pass means compiled, not run.`);
    }
    return notices;
  }

  function commitsLink(first, second) {
    const commits = [first.commit, second.commit];
    const { repository } = first.config;
    const inOneRepository = repository && repository === second.config.repository;
    const hasRange =
      inOneRepository && commits[0] !== commits[1] && commits.every((c) => /^[0-9a-f]{7,40}$/.test(c));
    return hasRange && element("a", { href: `${repository}/compare/${commits.join("...")}` }, "Commits");
  }

  function summary(first, second, byKind) {
    const [regressed, changed, fixed, steps] = ["regressed", "changed", "fixed", "steps"].map((name) => byKind.get(name) ?? []);
    const link = (run) => element("a", { href: run.url }, `${run.config.name}, ${run.build}`);
    const [worse, setbacks] = [changed, steps].map((changes) => changes.filter((change) => change.worse));
    const parts = [
      regressed.length ? counted(regressed.length, "regression") : "No regressions",
      worse.length && `${counted(worse.length, "failure")} worse`,
      fixed.length && counted(fixed.length, "fix", "fixes"),
      setbacks.length && `${counted(setbacks.length, "figure")} worse`,
    ];
    const unchanged = isForwards(first, second) ? "No changes" : "No verdict differs";
    const expected = [...regressed, ...worse].filter((change) => change.after.expected).length;
    const stillOpen = isForwards(first, second) && second.open - regressed.filter((change) => change.lastGood).length;
    const sentence = [
      byKind.size ? parts.filter(Boolean).join(", ") : unchanged,
      expected && `${expected.toLocaleString("en")} failing as expected`,
      stillOpen > 0 && `${counted(stillOpen, "other regression")} still open`,
      second.broken && counted(second.broken, "broken expectation"),
    ];
    const tone = regressed.length + worse.length > expected || second.broken ? "bad" : stillOpen > 0 ? "open" : "neutral";
    // From the oldest last good build, so that the range holds every culprit.
    const start = regressed.reduce((run, { lastGood }) => (lastGood?.position < run.position ? lastGood : run), first);
    return element(
      "div",
      { class: `verdict ${tone}` },
      element("p", { class: "sentence" }, `${sentence.filter(Boolean).join("; ")}.`),
      element("p", { class: "facts" }, element("span", {}, link(first), " → ", link(second)), commitsLink(start, second)),
    );
  }

  function culprits({ lastGood, firstBad }) {
    const link = (run) => element("a", { href: run.url }, run.build);
    const builds = ["Last good ", link(lastGood), ", first bad ", link(firstBad)];
    return element("span", { class: "why" }, ...builds, " ", commitsLink(lastGood, firstBad), " ", setupChange(lastGood, firstBad));
  }

  function row(change, config) {
    const { before, after } = change;
    const href = `${change.url}#${config.slug}`;
    const differs = before?.signature && after?.signature && before.signature !== after.signature;
    return element(
      "li",
      {},
      element("a", { class: "case", href }, change.id),
      element("span", {}, zoo.status(before), element("span", { class: "arrow" }, " → "), zoo.status(after)),
      change.worse && element("span", { class: "aside" }, element("span", { class: "tag bad" }, "worse")),
      differs && element("span", { class: "why" }, `was: ${before.signature}`),
      change.lastGood && culprits(change),
    );
  }

  function groups(changes, config) {
    const failure = (change) => (change.after?.cause ? change.after : (change.before ?? change.after));
    const byCause = Map.groupBy(changes, (change) => failure(change).signature);
    const rank = (members) => [members.some((c) => c.worse) ? -1 : failure(members[0]).severity, -members.length];
    return [...byCause]
      .sort(([, x], [, y]) => rank(x)[0] - rank(y)[0] || rank(x)[1] - rank(y)[1])
      .map(([signature, members]) => {
        const list = element("ul", { class: "changes" });
        members.forEach((change) => list.append(row(change, config)));
        const size = element("span", { class: "muted" }, counted(members.length, "case"));
        const heading = element("p", { class: "cause" }, signature && element("code", {}, signature), " ", size);
        return element("div", { class: "group" }, heading, list);
      });
  }

  function stepList(steps, config) {
    const item = ({ id, url, figure, before, after, ratio, worse, run }) =>
      element(
        "li",
        {},
        element("a", { class: "case", href: `${url}#${config.slug}` }, id),
        element("span", {}, `${figure} ${before} → ${after} `, element("span", { class: worse ? "tag bad" : "tag" }, ratio)),
        element("span", { class: "why" }, "with ", element("a", { href: run.url }, run.build)),
      );
    const list = element("ul", { class: "changes" });
    steps.forEach((step) => list.append(item(step)));
    return list;
  }

  function section(name, changes, config, isAcross) {
    const { tint = "", brief } = KINDS[name];
    const across = isAcross && KINDS[name].across;
    const meaning = !across && zooData.standings.meanings[name];
    const size = element("span", { class: "count" }, changes.length.toLocaleString("en"));
    const heading = element("h2", { class: tint }, across || KINDS[name].title, " ", size, meaning && element("small", {}, meaning));
    let body = name === "steps" ? [stepList(changes, config)] : groups(changes, config);
    if (brief && !kind.value) body = [element("details", {}, element("summary", {}, "Show them"), ...body)];
    return element("div", { "data-kind": name }, heading, ...body);
  }

  function show(unknownIds = []) {
    const [first, second] = [runs.get(a.value), runs.get(b.value)];
    const isAcross = first.series !== second.series;
    const verdicts = withCulprits(zoo.classify(zooData.standings, first, second), first, second);
    const changes = [...verdicts, ...stepsBetween(first, second)];
    const byKind = Map.groupBy(changes, (change) => change.kind);
    offerKinds(byKind, isAcross);
    const notices = [
      ...unknownIds.map((id) => `This site has no run ${id}; the comparison below is of other runs.`),
      ...noticesFor(first, second),
    ];
    document
      .getElementById("summary")
      .replaceChildren(
        summary(first, second, byKind),
        ...notices.map((text) => element("p", { class: "notice" }, text)),
      );
    const shown = Object.keys(KINDS).filter((name) => byKind.has(name) && [name, ""].includes(kind.value));
    const sections = shown.map((name) => section(name, byKind.get(name), second.config, isAcross));
    if (kind.value && !sections.length) sections.push(element("p", {}, "There is no change of that kind."));
    document.getElementById("changes").replaceChildren(...sections);
  }

  function showUrl() {
    const unknownIds = chooseFromUrl();
    show(unknownIds);
    if (!unknownIds.length) zoo.keepInUrl(form);
  }

  function showChoice() {
    show();
    zoo.keepInUrl(form, true);
  }

  offerRuns(a);
  offerRuns(b);
  showUrl();
  addEventListener("popstate", showUrl);
  form.addEventListener("change", showChoice);
  document.getElementById("swap").addEventListener("click", () => {
    [a.value, b.value] = [b.value, a.value];
    showChoice();
  });
})();
