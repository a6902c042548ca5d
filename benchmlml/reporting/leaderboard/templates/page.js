// Renders the view of the URL fragment, and connects the controls to the fragment.

for (const track of DATA.tracks) {
  for (const items of [track.metrics, track.datasets]) items.forEach((item, index) => (item.index = index));
}
const current = { view: null, ranking: null, selectionKey: "", tables: [], chartWidth: 0 };

function navigate(changes, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", formatFragment(changes));
  render();
}

// Select `selected`. The options are rebuilt only if they differ, so that an open list stays open.
function renderSelect(id, items, selected, emptyLabel) {
  const pairs = [...(emptyLabel ? [[emptyLabel, ""]] : []), ...items.map((item) => [item.label ?? item.name, item.name])];
  const select = getElement(id);
  if (JSON.stringify([...select.options].map((option) => [option.textContent, option.value])) !== JSON.stringify(pairs)) {
    select.replaceChildren(...pairs.map(([label, name]) => new Option(label, name)));
  }
  select.value = selected?.name ?? "";
}

function renderCheckboxes(key, items, selected, isNewTrack) {
  if (isNewTrack) {
    const createCheckbox = (item) => createElement("input", { type: "checkbox", value: item.name });
    setChildren(`${key}-options`, items.map((item) => createElement("label", {}, createCheckbox(item), item.label ?? item.name)));
  }
  getElement(`${key}-options`).querySelectorAll("input").forEach((box, index) => (box.checked = selected.includes(items[index])));
  getElement(`${key}-count`).textContent = `${selected.length} of ${items.length}`;
}

function renderControls(view, isNewTrack) {
  const { track } = view;
  renderSelect("track", DATA.tracks, track);
  renderSelect("metric", track.metrics, view.metric, "Overall");
  renderSelect("dataset", track.datasets, view.dataset, view.datasets.length < track.datasets.length ? "Selected datasets" : "All datasets");
  renderCheckboxes("datasets", track.datasets, view.dataset ? [view.dataset] : view.datasets, isNewTrack);
  renderCheckboxes("algorithms", track.algorithms, view.algorithms, isNewTrack);
  getElement("search").value = view.search;
  getElement("select-multi-view").hidden = new Set(track.datasets.map((dataset) => dataset.isMultiView)).size < 2;
  for (const element of document.querySelectorAll("[data-track]")) element.hidden = element.dataset.track !== track.name;
  for (const algorithm of track.algorithms) getElement(algorithm.anchor).hidden = !matchesSearch(view, algorithm);
  getElement("protocol-link").href = formatFragment({ section: "protocol" });
  const matchCount = track.algorithms.filter((algorithm) => matchesSearch(view, algorithm)).length;
  getElement("status").textContent = [
    view.unknownNames.length && `The address names ${joinNames(view.unknownNames)}, which this leaderboard does not have.`,
    view.search.trim() && `Matching: ${matchCount} of ${track.algorithms.length}`,
  ].filter(Boolean).join(" ");
}

function describeRanking({ metric, dataset }) {
  if (dataset && metric) return `Mean ± sd over folds. # is the position in ${metric.label}`;
  if (dataset) return "Mean ± sd over folds, and the mean rank over the metrics";
  if (metric) return `Average rank, rating, and mean ± sd over folds; ${metric.higherIsBetter ? "higher" : "lower"} scores are better`;
  return "Average rank on each metric, and their mean; lower is better";
}

function listRankingNotes(view, { rows, comparisons, rankedDatasets }) {
  const { track, metric, dataset } = view;
  const excluded = dataset ? [] : view.datasets.filter((item) => !rankedDatasets.includes(item));
  const unshared = track.datasets.filter((item) => !dataset && !item.isDefault && !view.datasets.includes(item));
  const cells = current.tables.flatMap((table) => table.lines.flat());
  const isAtBaseline = (item) => {
    const baseline = item.baselines[metric.index];
    const means = view.algorithms.map((algorithm) => getMean(algorithm, item, metric)).filter((value) => value !== null);
    return baseline !== null && means.every((value) => (metric.higherIsBetter ? 1 : -1) * (value - baseline) < 1e-9);
  };
  const unbeaten = metric ? rankedDatasets.filter(isAtBaseline) : [];
  return [
    unshared.length && `Left out of the ranks, since not every ranked algorithm has a result there: ${joinNames(getNames(unshared))}.`,
    excluded.length && `Not in the ranks, since no selected algorithm has a score there: ${joinNames(getNames(excluded))}.`,
    comparisons[0].groups.length < comparisons[0].datasets.length && "The variants of one dataset count as one dataset, with their mean score.",
    unbeaten.length && `No selected algorithm beats ranking the labels by frequency on ${joinNames(getNames(unbeaten))}.`,
    cells.some((cell) => cell.failed) && "An algorithm that failed on any fold of a dataset ranks last there. Open a cell for the reason.",
    cells.some((cell) => cell.text.endsWith("‡")) && "‡ Over fewer folds: on the others the metric had nothing to average.",
    ...track.footnotes,
    !dataset && rows.length > 1 && "Elo is a Bradley-Terry rating with mean 1000: a lead of 400 means odds of 10 to 1. Its interval is a bootstrap over datasets. The win rate is the mean over all opponents.",
    !dataset && "Fit time is the geometric mean over datasets.",
    track.machines.length > 1 && "Each letter is a machine, described in the entries. Times from different machines are not comparable.",
    "Rescored: every metric was recomputed from the stored predictions. Refitted: some tasks were also run again, with the same result.",
  ].filter(Boolean);
}

function renderTables(view, ranking) {
  const ranked = ranking.rows.map((row) => row.algorithm);
  const unranked = view.algorithms.filter((item) => !ranked.includes(item)).map((algorithm) => ({ algorithm }));
  const rankingTable = ranked.length && buildTable(view, listRankingColumns(view, ranking), ranking.rows, { marksBest: true });
  const unrankedTable = unranked.length && buildTable(view, listUnrankedColumns(view), unranked, { marksBest: false });
  current.tables = [rankingTable, unrankedTable].filter(Boolean);
  const scope = view.dataset?.name ?? formatCount((ranking.rankedDatasets ?? view.datasets).length, "dataset");
  getElement("view-title").textContent = `${view.metric?.label ?? "Overall"} on ${scope}`;
  getElement("download").disabled = !current.tables.length;
  const quotedTable = renderQuotedTable(view);
  setChildren(
    "tables",
    rankingTable
      ? [...renderTable("ranking", describeRanking(view), rankingTable), ...listRankingNotes(view, ranking).map((note) => createNote(note))]
      : createElement("p", {}, "Nothing is ranked: no selected algorithm has a result on every selected dataset."),
    unrankedTable && renderTable("unranked", "Not ranked, for lack of a result on every dataset in view", unrankedTable),
    quotedTable,
    quotedTable.length && view.track.quotedNotes.map((note) => createNote(note)),
  );
}

function describePair(first, second, comparison) {
  if (first === second) return "Choose two different algorithms.";
  const unranked = [first, second].find((algorithm) => !comparison.algorithms.includes(algorithm));
  if (unranked) return `${unranked.label} is not ranked in this view. Select it, and datasets on which it has results.`;
  const pair = comparePair(comparison, comparison.algorithms.indexOf(first), comparison.algorithms.indexOf(second));
  const conclusion = pair.adjustedPValue < DATA.constants.alpha ? "significant" : "not significant";
  return (
    `In ${comparison.metric.label}, ${first.label} wins ${pair.wins}, ties ${pair.ties} and loses ${pair.losses} of ` +
    `${formatCount(comparison.groups.length, "dataset")} against ${second.label}; the difference is ${conclusion} ` +
    `(Wilcoxon, Holm-adjusted over ${formatCount(pair.pairCount, "pair")}: p = ${formatPValue(pair.adjustedPValue)}).`
  );
}

function renderPair(view, { rows, tested }) {
  const leaders = rows.map((row) => row.algorithm);
  const first = view.first ?? leaders.find((item) => item !== view.second);
  const second = view.second ?? leaders.find((item) => item !== first);
  renderSelect("first", view.track.algorithms, first);
  renderSelect("second", view.track.algorithms, second);
  getElement("pair-result").textContent = describePair(first, second, tested);
}

function renderCharts() {
  const { view, ranking: { rows, tested, rankedDatasets } } = current;
  const width = (current.chartWidth = getElement("rank-chart").clientWidth);
  const difference = computeCriticalDifference(tested).toFixed(2);
  getElement("rank-chart-title").textContent = `Average rank in ${tested.metric.label}`;
  getElement("rank-chart-note").textContent = [
    `Nemenyi's critical difference for ${formatCount(rows.length, "algorithm")} on ${formatCount(tested.groups.length, "dataset")}: CD = ${difference}.`,
    "Each bar is one CD long, and the blue bars overlap the first.",
    hasTooFewDatasets(tested)
      ? "These datasets are too few for any test."
      : `Nemenyi's test, at the ${DATA.constants.alpha} level, separates the ranks whose bars do not overlap.`,
    ...(view.isDefaultSelection ? tested.metric.testNotes : []),
  ].join(" ");
  setChildren("rank-chart", drawRankChart(tested, width));
  const entries = rows.map((row) => ({ label: row.algorithm.label, rank: row.rank, ...computeFitTime(row.algorithm, rankedDatasets) }));
  const panels = [...Map.groupBy(entries, (entry) => entry.machine)].filter(([machine, items]) => machine && items.length > 1);
  const omitted = entries.filter((entry) => !panels.some(([machine]) => machine === entry.machine));
  getElement("pareto-chart-title").textContent = `${view.metric ? "Average" : "Mean"} rank against fit time`;
  setChildren(
    "pareto-chart",
    panels.flatMap(([machine, items]) => [
      view.track.machines.length > 1 && createNote(`Machine [${machine}]`),
      drawParetoChart(items, rows.length, width),
    ]),
    panels.length && createNote("No algorithm is both better and faster than a blue point."),
    omitted.length && createNote(`Not shown, for lack of comparable times on every dataset: ${joinNames(omitted.map((entry) => entry.label))}.`),
  );
}

function markOverflowingTables() {
  for (const region of document.querySelectorAll("#tables .scroll")) {
    region.classList.toggle("overflowing", region.scrollWidth > region.clientWidth);
  }
}

function render() {
  const [view, focusedId] = [parseView(), document.activeElement?.id];
  const { track, metric, dataset, datasets, algorithms } = view;
  const selectionKey = JSON.stringify([track.name, metric?.name, dataset?.name, getNames(datasets), getNames(algorithms), view.isDefaultSelection]);
  const isNewSelection = selectionKey !== current.selectionKey;
  renderControls(view, track !== current.view?.track);
  Object.assign(current, { view, selectionKey }, isNewSelection && { ranking: computeRanking(view) });
  const scrollLeft = isNewSelection ? 0 : (getElement("ranking")?.parentElement.scrollLeft ?? 0);
  renderTables(view, current.ranking);
  getElement("ranking")?.parentElement.scrollTo(scrollLeft, 0);
  markOverflowingTables();
  getElement("comparisons").hidden = current.ranking.rows.length < 2 || Boolean(dataset);
  if (!getElement("comparisons").hidden) {
    renderPair(view, current.ranking);
    if (isNewSelection) {
      renderCharts();
      setChildren("win-rates", renderWinRates(current.ranking));
    }
  }
  // The sort buttons have been replaced, so the focus moves to the new button with the same id.
  if (focusedId) getElement(focusedId)?.focus({ preventScroll: true });
  if (view.entry) getElement(view.entry.anchor).open = true;
  const target = view.entry
    ? getElement(view.entry.anchor).querySelector("summary")
    : view.section === "protocol" && getElement(`protocol-${DATA.tracks.indexOf(track)}`);
  if (target) {
    target.focus({ preventScroll: true });
    target.scrollIntoView();
  }
}

function downloadCsv() {
  const { track, metric, dataset } = current.view;
  const href = URL.createObjectURL(new Blob([formatCsv(current.tables)], { type: "text/csv" }));
  const name = [track.name, metric?.name ?? "overall", dataset?.name].filter(Boolean).join("-");
  createElement("a", { href, download: `${name}.csv` }).click();
  URL.revokeObjectURL(href);
}

function connectControls() {
  const listen = (id, event, listener) => getElement(id).addEventListener(event, listener);
  const selectSubset = (key, names) => navigate({ [key]: names, ...(key === "datasets" && { dataset: null }) });
  listen("track", "change", ({ target }) => (location.hash = new URLSearchParams({ track: target.value })));
  for (const key of ["metric", "dataset"]) listen(key, "change", ({ target }) => navigate({ [key]: target.value, sort: null, order: null }));
  for (const key of ["first", "second"]) {
    listen(key, "change", () => navigate({ first: getElement("first").value, second: getElement("second").value }));
  }
  // One search is one history entry, however many keys it takes.
  listen("search", "input", ({ target }) => navigate({ search: target.value }, { replace: Boolean(current.view.search) }));
  for (const key of ["datasets", "algorithms"]) {
    listen(`${key}-options`, "change", ({ currentTarget }) =>
      selectSubset(key, [...currentTarget.querySelectorAll(":checked")].map((box) => box.value)),
    );
    listen(`select-all-${key}`, "click", () => selectSubset(key, getNames(current.view.track[key])));
    listen(`select-no-${key}`, "click", () => selectSubset(key, []));
  }
  listen("select-shared", "click", () => selectSubset("datasets", getNames(listSharedDatasets(current.view.track, current.view.algorithms))));
  listen("select-multi-view", "click", () => selectSubset("datasets", getNames(current.view.track.datasets.filter((item) => item.isMultiView))));
  listen("download", "click", downloadCsv);
  addEventListener("hashchange", render);
  addEventListener("resize", () => {
    markOverflowingTables();
    if (!getElement("comparisons").hidden && getElement("rank-chart").clientWidth !== current.chartWidth) renderCharts();
  });
}

getElement("application").hidden = false;
connectControls();
render();
