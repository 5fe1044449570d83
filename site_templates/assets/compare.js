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
    changed: { title: "Changed", meaning: "still failing, but differently" },
    "suite-changed": { title: "Suite changed", meaning: "the case itself differs" },
    flaky: { title: "Flaky", meaning: "attempts differed" },
    unchecked: { title: "Unchecked", meaning: "not IREE's fault" },
    new: { title: "New", meaning: "no verdict in the first", brief: true },
    removed: { title: "Removed", meaning: "absent from the second", brief: true },
  };
  const runs = new Map(
    zooData.runs.flatMap((config, series) =>
      config.runs.map((run, position) => [run.id, { ...run, config, series, position }]),
    ),
  );

  function offerRuns(select) {
    for (const config of zooData.runs) {
      const options = config.runs.map(
        (run) => new Option(`${config.name} · ${run.date} · ${run.build} · ${run.id}`, run.id),
      );
      select.append(element("optgroup", { label: config.name }, ...options.reverse()));
    }
  }

  // Returns the ids in the URL that this site does not have.
  function chooseFromUrl() {
    const query = new URLSearchParams(location.search);
    const longest = zooData.runs.reduce((x, y) => (y.runs.length > x.runs.length ? y : x));
    const second = runs.get(query.get("b")) ?? runs.get(longest.runs.at(-1).id);
    b.value = second.id;
    a.value = (runs.get(query.get("a")) ?? second.config.runs[second.position - 1] ?? second).id;
    const wanted = Object.hasOwn(KINDS, query.get("kind")) ? query.get("kind") : "";
    kind.replaceChildren(new Option("", wanted));
    return ["a", "b"].map((key) => query.get(key)).filter((id) => id && !runs.has(id));
  }

  function offerKinds(byKind) {
    const chosen = kind.value;
    const count = (name) => byKind.get(name)?.length ?? 0;
    const options = Object.keys(KINDS).map((name) => new Option(`${name} (${count(name)})`, name));
    kind.replaceChildren(new Option("any", ""), ...options);
    kind.value = chosen;
  }

  function noticesFor(first, second) {
    const { setups, series } = zooData.standings;
    const [old, now] = [first, second].map((run) => setups[series[run.series][run.position].setup]);
    const only = (words, others) => words.filter((word) => !others.includes(word)).join(" ") || "none";
    const notices = [];
    if (old !== now) {
      notices.push(`Flags, target or libraries differ. First only: ${only(old, now)}. Second only: ${only(now, old)}.`);
    }
    for (const run of new Set([first, second])) {
      if (!run.complete) notices.push(`Run ${run.id} is incomplete.`);
    }
    for (const config of new Set([first.config, second.config])) {
      if (config.compileOnly) notices.push(`In ${config.name}, a pass means compiled, not run.`);
    }
    return notices;
  }

  function summary(first, second, byKind) {
    const count = (name) => byKind.get(name)?.length ?? 0;
    const link = (run) => element("a", { href: run.url }, `${run.config.name}, ${run.build}`);
    const commits = [first.commit, second.commit];
    const { repository } = first.config;
    const inOneRepository = repository && repository === second.config.repository;
    const hasRange =
      inOneRepository && commits[0] !== commits[1] && commits.every((c) => /^[0-9a-f]{7,40}$/.test(c));
    const range = `${repository}/compare/${commits.join("...")}`;
    const worse = (byKind.get("changed") ?? []).filter((change) => change.worse).length;
    const parts = [
      count("regressed") ? counted(count("regressed"), "regression") : "No regressions",
      worse && `${counted(worse, "failure")} worse`,
      count("fixed") && counted(count("fixed"), "fix", "fixes"),
    ];
    const headline = `${parts.filter(Boolean).join(", ")}.`;
    return element(
      "div",
      { class: `verdict ${count("regressed") || worse ? "bad" : "neutral"}` },
      element("p", { class: "sentence" }, byKind.size ? headline : "No changes."),
      element(
        "p",
        { class: "facts" },
        element("span", {}, link(first), " → ", link(second)),
        hasRange && element("a", { href: range }, "Commits"),
      ),
    );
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

  function section(name, changes, config) {
    const { title, tint = "", meaning, brief } = KINDS[name];
    const size = element("span", { class: "count" }, changes.length.toLocaleString("en"));
    const heading = element("h2", { class: tint }, title, " ", size, meaning && element("small", {}, meaning));
    let body = groups(changes, config);
    if (brief && !kind.value) body = [element("details", {}, element("summary", {}, "Show them"), ...body)];
    return element("div", { "data-kind": name }, heading, ...body);
  }

  function show(unknownIds = []) {
    const [first, second] = [runs.get(a.value), runs.get(b.value)];
    const byKind = Map.groupBy(zoo.classify(zooData.standings, first, second), (c) => c.kind);
    offerKinds(byKind);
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
    document
      .getElementById("changes")
      .replaceChildren(...shown.map((name) => section(name, byKind.get(name), second.config)));
    if (!unknownIds.length) zoo.keepInUrl(form);
  }

  offerRuns(a);
  offerRuns(b);
  show(chooseFromUrl());
  form.addEventListener("change", () => show());
  document.getElementById("swap").addEventListener("click", () => {
    [a.value, b.value] = [b.value, a.value];
    show();
  });
})();
