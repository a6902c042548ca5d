// The view is a function of the URL fragment, which holds names and never indices. Every control changes
// the fragment, and the page is rendered from it.

const getNames = (items) => items.map((item) => item.name);

function parseView() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const unknownNames = [];
  const findItem = (items, name) => {
    const item = items.find((candidate) => candidate.name === name);
    if (name && !item) unknownNames.push(name);
    return item;
  };
  const getItem = (key, items) => findItem(items, parameters.get(key));
  const getSubset = (key, items, defaults) => {
    const selected = parameters.getAll(key).map((name) => findItem(items, name));
    return items.filter((item) => (parameters.has(key) ? selected : defaults).includes(item));
  };
  const track = getItem("track", DATA.tracks) ?? DATA.tracks[0];
  const { metrics, datasets, algorithms } = track;
  return {
    track,
    metric: getItem("metric", metrics),
    dataset: getItem("dataset", datasets),
    datasets: getSubset("datasets", datasets, datasets.filter((dataset) => dataset.isDefault)),
    algorithms: getSubset("algorithms", algorithms, algorithms),
    first: getItem("first", algorithms),
    second: getItem("second", algorithms),
    entry: getItem("entry", algorithms),
    ...Object.fromEntries(["search", "sort", "order", "section"].map((key) => [key, parameters.get(key) ?? ""])),
    isDefaultSelection: !["dataset", "datasets", "algorithms"].some((key) => parameters.has(key)),
    unknownNames,
  };
}

// Return the current fragment with `changes`. An array is a repeated key, and "" or null removes a key.
function formatFragment(changes) {
  const parameters = new URLSearchParams(location.hash.slice(1));
  for (const [key, value] of Object.entries({ entry: null, section: null, ...changes })) {
    parameters.delete(key);
    if (Array.isArray(value)) for (const name of value.length ? value : [""]) parameters.append(key, name);
    else if (value) parameters.set(key, value);
  }
  return `#${parameters}`;
}

// Return the datasets on which every one of `algorithms` succeeded or failed.
function listSharedDatasets(track, algorithms) {
  const hasResult = (result) => result.status === "ok" || result.failed;
  return track.datasets.filter((dataset) => algorithms.every((item) => hasResult(getResult(item, dataset))));
}

// Return the ranked algorithms of a view, the best first, with the comparisons behind them.
function computeRanking({ track, metric, dataset, datasets, algorithms }) {
  const comparisons = compareAcrossMetrics(metric ? [metric] : track.metrics, algorithms, dataset ? [dataset] : datasets);
  if (!comparisons.length) return { comparisons, rows: [] };
  const ratings = dataset ? [] : computeRatings(comparisons);
  const rows = comparisons[0].algorithms.map((algorithm, index) => {
    const rank = Number(mean(comparisons.map((comparison) => comparison.averageRanks[index])).toFixed(12));
    return { algorithm, index, rank, ...ratings[index] };
  });
  rows.sort((a, b) => a.rank - b.rank);
  for (const row of rows) row.position = rows.findIndex((other) => other.rank === row.rank) + 1;
  // Metrics are not independent, so a test always uses one of them.
  const tested = comparisons.find((comparison) => comparison.metric.name === track.headlineMetric) ?? comparisons[0];
  const rankedDatasets = track.datasets.filter((item) => comparisons.some((other) => other.datasets.includes(item)));
  return { comparisons, rows, tested, rankedDatasets };
}

// Return the geometric mean of the fit times if one machine finished all `datasets`, else null.
function computeFitTime(algorithm, datasets) {
  const results = datasets.map((dataset) => getResult(algorithm, dataset));
  const machine = results[0]?.machine;
  if (!machine || results.some((result) => result.machine !== machine)) return null;
  return { machine, seconds: Math.exp(mean(results.map((result) => Math.log(result.fitSeconds)))) };
}
