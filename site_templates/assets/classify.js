// diff.py, changes.py and entries.py of report/analysis, for the browser. A test holds the two to the same answers.
"use strict";

zoo.classify = (() => {
  const FAILURE = ["stage", "cause", "signal"];
  const LIMIT_OF_CAUSE = { timeout: "timeout", memory: "memoryLimit" };

  // By the cases' ids, since each series has its own numbers for cases and results.
  function standingAsOf({ cases, results, runs }, position) {
    const standing = new Map();
    const departed = new Map();
    for (const run of runs.slice(0, position + 1)) {
      for (const [number, result, verdict, digest, model, others = []] of run.moves) {
        const [id] = cases[number];
        const setAside = others.map(([other, digest, model, isOlder, run]) => {
          return { result: results[other], verdict: results[other], digest, model, isOlder, run };
        });
        const entry = { result: results[result], verdict: results[verdict], digest, model, setAside };
        if (result === undefined) {
          departed.set(id, standing.get(id));
          standing.delete(id);
        } else standing.set(id, entry);
      }
    }
    return { standing, departed };
  }

  function hitATighterLimit(result, other) {
    const limit = LIMIT_OF_CAUSE[result.cause];
    return Boolean(limit) && (result[limit] || Infinity) < (other[limit] || Infinity);
  }

  // From here on, a verdict comes with its digests: { verdict, digest, model }.
  const neededNoData = ({ verdict }) => verdict.status === "failed" && ["import", "compile"].includes(verdict.stage);
  const haveOneModel = (one, other) => Boolean(one.model) && one.model === other.model;
  const stoppedShortOf = (one, other) => one.verdict.unrun && !other.verdict.unrun && !neededNoData(other);

  function areAlike(one, other) {
    if (stoppedShortOf(one, other) || stoppedShortOf(other, one)) return false;
    if (one.verdict.rules !== other.verdict.rules && (one.verdict.corrected || other.verdict.corrected)) return false;
    if (hitATighterLimit(one.verdict, other.verdict) || hitATighterLimit(other.verdict, one.verdict)) return false;
    return one.digest === other.digest || (haveOneModel(one, other) && [one, other].some(neededNoData));
  }

  function speaksFor(one, other) {
    if (stoppedShortOf(one, other)) return false;
    if (one.digest !== other.digest && !(neededNoData(one) && haveOneModel(one, other))) return false;
    if (one.verdict.status !== "passed") return !hitATighterLimit(one.verdict, other.verdict);
    const limits = Object.values(LIMIT_OF_CAUSE);
    return limits.every((limit) => (one.verdict[limit] || Infinity) <= (other.verdict[limit] || Infinity));
  }

  function baselineFor(entry, now) {
    const alike = [entry, ...entry.setAside].filter((state) => areAlike(state, now));
    const related = [...alike.filter((s) => speaksFor(s, now)), ...alike.filter((s) => speaksFor(now, s))];
    for (const state of now.verdict.status === "failed" ? related : []) {
      if (state.verdict.status !== "passed") continue;
      if (state.isOlder && kindOfChange(entry, now) === null) return entry;
      if (!(state.isOlder && related[0] === entry)) return state;
    }
    return related[0] ?? alike[0] ?? entry;
  }

  function kindOfChange(old, now) {
    const [before, after] = [old.verdict, now.verdict];
    const sameFailure = FAILURE.every((key) => before[key] === after[key]) && zoo.areOneCause(before.signature, after.signature);
    if (before.status === after.status && (after.status === "passed" || sameFailure)) return null;
    if (!areAlike(old, now)) return "suite-changed";
    if (before.status === "passed") return "regressed";
    return after.status === "passed" ? "fixed" : "changed";
  }

  function betweenVerdicts(entry, now) {
    if (!entry?.verdict || !now || now.result.status === "skipped") return null;
    const old = baselineFor(entry, now);
    const kind = kindOfChange(old, now);
    const worse =
      kind === "changed" &&
      old.verdict.cause === "diagnostic" &&
      !now.result.suspect &&
      ["crash", "mismatch"].includes(now.result.cause);
    return kind && { kind, worse, before: old.verdict, after: now.result };
  }

  // `later` has the ids of the runs after the first, in its series.
  function gravestMove(old, now, later) {
    const latest = betweenVerdicts(old, now);
    if (!now || now.result.status === "skipped") return latest;
    const between = now.setAside.filter((state) => later.has(state.run));
    const moves = [latest, ...between.map((state) => betweenVerdicts(old, state))];
    const news = moves.filter((move) => move && move.kind !== "suite-changed");
    return news.find((move) => move.kind === "regressed") ?? news.find((move) => move.worse) ?? news[0] ?? latest;
  }

  function changeOf(old, now, unjudged, moved) {
    if (moved && moved.kind !== "suite-changed") return moved;
    if (unjudged) {
      const kind = unjudged.status === "error" ? "unchecked" : "flaky";
      return { kind, before: old?.result, after: unjudged };
    }
    if (!now) return old && { kind: "removed", before: old.result };
    if (now.result.status !== "skipped" && !old?.verdict) return { kind: "new", before: old?.result, after: now.result };
    return moved;
  }

  // Beside the changes, since a skip hides a verdict and does not change it.
  function skipOf(old, now, change) {
    const [was, is] = [old, now].map((entry) => entry?.result.status === "skipped");
    if (was === is || (was && change)) return null;
    return { kind: is ? "skipped" : "unskipped", before: old?.result, after: now?.result };
  }

  // A run is { series, position }: indices into the standings data.
  return (data, first, second) => {
    const [its, theirs] = [first, second].map((run) => data.series[run.series]);
    const { standing: before, departed } = standingAsOf(its, first.position);
    const after = standingAsOf(theirs, second.position).standing;
    const [from, to] = [its.runs[first.position], theirs.runs[second.position]];
    const pairs = [...((from.build !== to.build && to.unjudgedInBuild) || []), ...to.unjudged];
    const unjudged = new Map(pairs.map(([number, result]) => [theirs.cases[number][0], theirs.results[result]]));
    const later = new Set(its.runs.slice(first.position + 1).map((run) => run.id));
    const urls = new Map([...its.cases, ...theirs.cases]);
    return [...urls.keys()].sort().flatMap((id) => {
      const [old, now, url] = [before.get(id), after.get(id), urls.get(id)];
      const moved = gravestMove(old ?? departed.get(id), now, later);
      const change = changeOf(old, now, unjudged.get(id), moved);
      return [change, skipOf(old, now, change)].filter(Boolean).map((found) => ({ id, url, ...found }));
    });
  };
})();
