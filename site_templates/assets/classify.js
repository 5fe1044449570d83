// report/analysis/diff.py and report/analysis/changes.py for the browser. A test holds the two to the same answers.
"use strict";

zoo.classify = (() => {
  const FAILURE = ["stage", "cause", "signal", "signature"];
  const LIMIT_OF_CAUSE = { timeout: "timeout", memory: "memoryLimit" };

  function standingAsOf(data, { series, position }) {
    const standing = new Map();
    for (const run of data.series[series].slice(0, position + 1)) {
      for (const [number, result, verdict, digest, model, others = []] of run.moves) {
        const alternatives = others.map(([other, digest]) => ({ verdict: data.results[other], digest, model }));
        const entry = { result: data.results[result], verdict: data.results[verdict], digest, model, alternatives };
        if (result === undefined) standing.delete(number);
        else standing.set(number, entry);
      }
    }
    return standing;
  }

  function hitATighterLimit(result, other) {
    const limit = LIMIT_OF_CAUSE[result.cause];
    return Boolean(limit) && (result[limit] || Infinity) < (other[limit] || Infinity);
  }

  function compareVerdicts(before, after, isAnotherCase) {
    const sameFailure = FAILURE.every((key) => before[key] === after[key]);
    if (before.status === after.status && (after.status === "passed" || sameFailure)) return null;
    const decidedByLimit = hitATighterLimit(before, after) || hitATighterLimit(after, before);
    if (isAnotherCase || decidedByLimit) return "suite-changed";
    if (before.status === "passed") return "regressed";
    return after.status === "passed" ? "fixed" : "changed";
  }

  function areComparable(one, other) {
    if (one.verdict.rules !== other.verdict.rules && (one.verdict.corrected || other.verdict.corrected)) return false;
    const neededNoData = ({ verdict }) => verdict.status === "failed" && ["import", "compile"].includes(verdict.stage);
    const haveOneModel = Boolean(one.model) && one.model === other.model;
    return one.digest === other.digest || (haveOneModel && [one, other].some(neededNoData));
  }

  function changeOf(old, now, unjudged) {
    if (unjudged) {
      const kind = unjudged.status === "error" ? "unchecked" : "flaky";
      return { kind, before: old?.result, after: unjudged };
    }
    if (!now) return old && { kind: "removed", before: old.result };
    if (now.result.status === "skipped") return null;
    if (!old?.verdict) return { kind: "new", before: old?.result, after: now.result };
    if (!areComparable(old, now)) old = old.alternatives.find(({ digest }) => digest === now.digest) ?? old;
    const kind = compareVerdicts(old.verdict, now.result, !areComparable(old, now));
    const worse =
      kind === "changed" &&
      old.verdict.cause === "diagnostic" &&
      !now.result.suspect &&
      ["crash", "mismatch"].includes(now.result.cause);
    return kind && { kind, worse, before: old.verdict, after: now.result };
  }

  // A run is { series, position }: indices into the standings data.
  return (data, first, second) => {
    const before = standingAsOf(data, first);
    const after = standingAsOf(data, second);
    const unjudged = new Map(data.series[second.series][second.position].unjudged);
    return data.cases.flatMap(([id, url], number) => {
      const result = data.results[unjudged.get(number)];
      const change = changeOf(before.get(number), after.get(number), result);
      return change ? [{ id, url, ...change }] : [];
    });
  };
})();
