// What every page shares. A classic script, since browsers refuse modules from file://.
"use strict";

const zoo = {
  root: document.documentElement.dataset.root,

  // Strings among the children become text nodes, so data is never read as markup.
  element(tag, attributes, ...children) {
    const node = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children.filter(Boolean));
    return node;
  },

  // As are_one_cause in zoo_checker/results/names.py.
  areOneCause(one, other) {
    const broad = (signature) => signature?.replace(/^(\S+ crashed with .*), on [\w.:]+$/, "$1");
    return one === other || broad(one) === other || one === broad(other);
  },

  status(result) {
    const tone = !result ? "absent" : result.flaky ? "flaky" : result.suspect ? "suspect" : result.status;
    const severe = ["mismatch", "crash"].includes(result?.cause) && !result.suspect ? " severe" : "";
    return zoo.element("span", { class: `status ${tone}${severe}` }, result?.words ?? "absent");
  },

  counted(count, singular, plural = `${singular}s`) {
    return `${count.toLocaleString("en")} ${count === 1 ? singular : plural}`;
  },

  queryOf(form) {
    return new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  },

  // With `isStep`, Back returns to what the form held before.
  keepInUrl(form, isStep = false) {
    const query = zoo.queryOf(form).toString();
    history[isStep ? "pushState" : "replaceState"](null, "", query ? `?${query}` : location.pathname);
  },
};

function enableCopying(button) {
  const code = button.parentElement.querySelector("code");
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      // Plain http has no clipboard.
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

// Only the reader's clock can tell that the nightly which renders this page has stopped.
function warnIfStale(notice) {
  const hours = (Date.now() - Date.parse(notice.dataset.lastRan)) / 3_600_000;
  if (hours > Number(notice.dataset.staleHours)) {
    notice.textContent = `Stale: the last run was ${Math.floor(hours / 24)} days ago.`;
    notice.hidden = false;
  }
}

function fillInAddress(code) {
  if (!location.protocol.startsWith("http")) return;
  const address = new URL(".", location).href.replaceAll("(", "%28").replaceAll(")", "%29");
  code.textContent = code.textContent.replaceAll("(SITE_URL/", () => `(${address}`);
}

function enableRowFilter(form) {
  const rows = document.getElementById(form.dataset.filtersRows).tBodies[0].rows;
  const search = form.elements.q;
  const apply = () => {
    const wanted = search.value.trim().toLowerCase().replace(/^onnx\./, "");
    for (const row of rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
    document.getElementById("no-operator").hidden = !wanted || [...rows].some((row) => !row.hidden);
  };
  form.hidden = false;
  search.value = new URLSearchParams(location.search).get("q") ?? "";
  apply();
  search.addEventListener("input", () => {
    apply();
    zoo.keepInUrl(form);
  });
}

document.querySelectorAll("[data-copy]").forEach(enableCopying);
document.querySelectorAll("[data-lacks-address] code").forEach(fillInAddress);
document.querySelectorAll("[data-last-ran]").forEach(warnIfStale);
document.querySelectorAll("[data-filters-rows]").forEach(enableRowFilter);
document.addEventListener("submit", (event) => event.preventDefault());
