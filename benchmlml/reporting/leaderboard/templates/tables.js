// The tables. A column is {key, heading, getCell(row), direction}, where `direction` is 1 if a higher value
// is better and -1 if a lower one is. A cell is {value, text, ...}; `value` is sorted and exported.

const makeNumberCell = (value, format) => (typeof value === "number" ? { value, text: format(value) } : { text: "–" });
const makeRankCell = (rank) => makeNumberCell(rank, (value) => value.toFixed(2));

function makeScoreCell(algorithm, dataset, metric) {
  const [result, value] = [getResult(algorithm, dataset), getMean(algorithm, dataset, metric)];
  if (value !== null) {
    const mark = result.partialMetrics?.includes(metric.index) ? "‡" : "";
    return { value, text: formatScore(value, result.deviations[metric.index], metric) + mark };
  }
  if (result.status === "ok") return { value: "n/a", text: "n/a", reason: "The metric had nothing to average." };
  return { value: result.status, text: result.status, reason: result.reason, failed: result.failed };
}

function makeScoreColumn(key, heading, dataset, metric) {
  const getCell = (row) => makeScoreCell(row.algorithm, dataset, metric);
  return { key, heading, getCell, direction: metric.higherIsBetter ? 1 : -1 };
}

// Return one column per metric on the chosen dataset, the chosen metric first; else one per dataset.
function listScoreColumns({ track, metric, dataset, datasets }) {
  if (dataset) {
    const metrics = track.metrics.toSorted((a, b) => (b === metric) - (a === metric));
    return metrics.map((item) => makeScoreColumn(`metric:${item.name}`, formatMetricHeading(item), dataset, item));
  }
  return metric ? datasets.map((item) => makeScoreColumn(`dataset:${item.name}`, item.name, item, metric)) : [];
}

function listRatingColumns({ rows }) {
  const formatInterval = (row) => `${row.lower.toFixed(0)} to ${row.upper.toFixed(0)}`;
  const getWinRate = (row) => (rows.length > 1 ? (rows.length - row.rank) / (rows.length - 1) : null);
  return [
    { key: "elo", heading: "Elo", direction: 1, getCell: (row) => makeNumberCell(row.elo, (elo) => elo.toFixed(0)) },
    {
      key: "interval",
      heading: "95% interval",
      getCell: (row) => (row.lower === null ? { text: "–" } : { value: row.lower, text: formatInterval(row), csv: formatInterval(row), class: "muted" }),
    },
    { key: "win-rate", heading: "Win rate", direction: 1, getCell: (row) => makeNumberCell(getWinRate(row), formatPercentage) },
  ];
}

// Each machine has its own column, so that sorting never ranks the times of two machines together.
function listTimeColumns({ machines }, datasets) {
  return machines.map((machine) => ({
    key: `fit:${machine}`,
    heading: `Fit\u00a0(s)${machines.length > 1 ? ` [${machine}]` : ""}`,
    getCell({ algorithm }) {
      const time = computeFitTime(algorithm, datasets);
      return makeNumberCell(time?.machine === machine ? time.seconds : null, formatSeconds);
    },
  }));
}

const KEY_COLUMNS = [
  { key: "position", heading: "#", getCell: (row) => makeNumberCell(row.position, String) },
  {
    key: "algorithm",
    heading: "Algorithm",
    getCell: ({ algorithm: { name, label } }) => ({ value: label, text: label, link: formatFragment({ entry: name }) }),
  },
];
const VERIFICATION_COLUMN = {
  key: "verified",
  heading: "Verified",
  getCell: ({ algorithm: { verification: text } }) => ({ value: text, text, class: text.replace(" ", "-") }),
};

function listRankingColumns(view, ranking) {
  const { track, metric, dataset } = view;
  const rankColumn = { key: "rank", heading: metric ? "Average rank" : "Mean rank", direction: -1, getCell: (row) => makeRankCell(row.rank) };
  const detailColumns = [...listTimeColumns(track, ranking.rankedDatasets), VERIFICATION_COLUMN];
  if (dataset) return [...KEY_COLUMNS, ...(metric ? [] : [rankColumn]), ...listScoreColumns(view), ...detailColumns];
  const metricColumns = ranking.comparisons.map((comparison) => ({
    key: `metric:${comparison.metric.name}`,
    heading: comparison.metric.label,
    direction: -1,
    getCell: (row) => makeRankCell(comparison.averageRanks[row.index]),
  }));
  const failureColumn = {
    key: "failures",
    heading: "Datasets failed",
    getCell({ algorithm }) {
      const failed = ranking.rankedDatasets.filter((item) => getResult(algorithm, item).failed);
      const reason = describeGaps(algorithm, failed);
      return { value: failed.length, text: String(failed.length), failed: failed.length > 0, reason };
    },
  };
  return [
    ...KEY_COLUMNS,
    rankColumn,
    ...listRatingColumns(ranking),
    ...(ranking.rows.some((row) => failureColumn.getCell(row).failed) ? [failureColumn] : []),
    ...detailColumns,
    ...(metric ? listScoreColumns(view) : metricColumns),
  ];
}

// Return one line per distinct status and reason, with the datasets that have it.
function describeGaps(algorithm, datasets) {
  const groups = Map.groupBy(datasets, (dataset) => {
    const { status, reason } = getResult(algorithm, dataset);
    return reason ? `${status}. ${reason}` : status;
  });
  return [...groups].map(([cause, items]) => `${joinNames(getNames(items))}: ${cause}`).join("\n");
}

function listUnrankedColumns(view) {
  const coverageColumn = {
    key: "gaps",
    heading: "No result on",
    getCell({ algorithm }) {
      const shared = listSharedDatasets(view.track, [algorithm]);
      const gaps = (view.dataset ? [view.dataset] : view.datasets).filter((dataset) => !shared.includes(dataset));
      const text = gaps.length ? formatCount(gaps.length, "dataset") : "some metric";
      return { value: text, text, reason: describeGaps(algorithm, gaps) };
    },
  };
  const linkColumn = {
    key: "link",
    heading: "Rank it on",
    getCell({ algorithm }) {
      const names = getNames(listSharedDatasets(view.track, [algorithm]));
      const link = formatFragment({ dataset: null, datasets: names });
      return names.length ? { text: `its ${formatCount(names.length, "dataset")}`, link } : { text: "–" };
    },
  };
  return [...KEY_COLUMNS, coverageColumn, linkColumn, VERIFICATION_COLUMN, ...listScoreColumns(view)];
}

// Return the cells of the rows that match the search, in the view's sort order, with the best values marked.
function buildTable(view, columns, rows, { marksBest }) {
  const body = rows.map((row) => ({ row, cells: columns.map((column) => column.getCell(row)) }));
  columns.forEach(({ direction }, index) => {
    const cells = body.map((line) => line.cells[index]).filter((cell) => typeof cell.value === "number");
    if (!marksBest || !direction || rows.length < 2) return;
    const gains = cells.map((cell) => direction * cell.value);
    const threshold = Math.max(...gains) - computeTieTolerance(gains);
    cells.forEach((cell, position) => (cell.best = gains[position] >= threshold));
  });
  const requestedIndex = columns.findIndex((column) => column.key === view.sort);
  const [sortIndex, sign] = requestedIndex < 0 ? [0, 1] : [requestedIndex, view.order === "descending" ? -1 : 1];
  const isNumeric = (line) => typeof line.cells[sortIndex].value === "number";
  const hasNumbers = body.some(isNumeric);
  body.sort((first, second) => {
    const [a, b] = [first.cells[sortIndex], second.cells[sortIndex]];
    if (!hasNumbers) return sign * a.text.localeCompare(b.text, "en", { numeric: true });
    // Cells without a number are last in both directions.
    return isNumeric(second) - isNumeric(first) || sign * (a.value - b.value) || 0;
  });
  return { columns, sortIndex, sign, lines: body.filter(({ row }) => matchesSearch(view, row.algorithm)).map((line) => line.cells) };
}

function matchesSearch({ search }, { name, label }) {
  return [name, label].some((text) => text.toLowerCase().includes(search.trim().toLowerCase()));
}

function renderCell(cell, isHeader) {
  let content = cell.best ? createElement("strong", {}, cell.text) : cell.text;
  if (cell.link) content = createElement("a", { href: cell.link }, content);
  if (cell.reason) content = createElement("details", {}, createElement("summary", { title: cell.reason }, content), createElement("p", {}, cell.reason));
  return createElement(isHeader ? "th" : "td", { scope: isHeader && "row", class: cell.failed ? "failed" : cell.class }, content);
}

function renderTable(id, caption, { columns, lines, sortIndex, sign }) {
  const headers = columns.map((column, index) => {
    const button = createElement("button", { type: "button", id: `${id}:${column.key}` }, column.heading);
    const isDescendingNext = index === sortIndex ? sign > 0 : column.direction > 0;
    button.addEventListener("click", () => navigate({ sort: column.key, order: isDescendingNext ? "descending" : null }));
    return createElement("th", { scope: "col", "aria-sort": index === sortIndex && (sign > 0 ? "ascending" : "descending") }, button);
  });
  const rows = lines.map((cells) => createElement("tr", {}, cells.map((cell, index) => renderCell(cell, index === 1))));
  return [createElement("p", { class: "caption" }, caption), createScrollRegion(caption, createTable({ id, class: "ranking" }, headers, rows))];
}

function createTable(attributes, headers, rows) {
  return createElement("table", attributes, createElement("thead", {}, createElement("tr", {}, headers)), createElement("tbody", {}, rows));
}

// The quoted figures in view: one row per algorithm and dataset, and one column per metric.
function renderQuotedTable({ track, metric, dataset, datasets, search }) {
  const datasetNames = getNames(dataset ? [dataset] : datasets);
  const scores = track.quotedScores.filter(
    (score) =>
      datasetNames.includes(score.dataset) &&
      (!metric || score.metric === metric.name) &&
      matchesSearch({ search }, { name: score.algorithm, label: "" }),
  );
  const metrics = track.metrics.filter((item) => scores.some((score) => score.metric === item.name));
  if (!metrics.length) return [];
  const groups = Map.groupBy(scores, (score) => JSON.stringify([score.algorithm, score.dataset]));
  const rows = [...groups.values()].map((group) => {
    const cells = metrics.map((item) => {
      const score = group.find((candidate) => candidate.metric === item.name);
      return { text: score ? formatScore(score.mean, score.sd, item) : "–" };
    });
    const source = { text: [...new Set(group.map((score) => score.source))].join("; "), class: "prose" };
    const line = [{ text: group[0].algorithm }, { text: group[0].dataset }, ...cells, source];
    return createElement("tr", {}, line.map((cell, index) => renderCell(cell, index < 2)));
  });
  const headers = ["Algorithm", "Dataset", ...metrics.map(formatMetricHeading), "Source"].map((text, index, all) =>
    createElement("th", { scope: "col", class: (index < 2 || index === all.length - 1) && "prose" }, text),
  );
  const caption = "Quoted from other publications: not verified, and excluded from all ranks, ratings and tests";
  return [createElement("p", { class: "caption" }, caption), createScrollRegion(caption, createTable({ id: "quoted" }, headers, rows))];
}

function renderWinRates({ rows }) {
  const headers = rows.map((row) => createElement("th", { scope: "col" }, createElement("span", {}, row.algorithm.label)));
  const lines = rows.map((row) => {
    const cells = rows.map((opponent) => {
      const rate = row.winRates[opponent.index];
      const style = `background:color-mix(in srgb,var(--${rate > 0.5 ? "win" : "loss"}) ${Math.abs(200 * rate - 100).toFixed(0)}%,var(--card))`;
      return opponent === row ? createElement("td") : createElement("td", { style }, Math.round(100 * rate));
    });
    return createElement("tr", {}, createElement("th", { scope: "row" }, createElement("span", {}, row.algorithm.label)), cells);
  });
  return createScrollRegion("Win rates", createTable({ class: "matrix" }, [createElement("td"), ...headers], lines));
}

// Return the tables as one CSV with the columns of the first. Text that a spreadsheet would evaluate as a
// formula gets a leading apostrophe.
function formatCsv(tables) {
  const { columns } = tables[0];
  const formatField = (value) =>
    typeof value === "string" ? `"${value.replaceAll("\u00a0", " ").replace(/^(?=\s*[=+@-])/, "'").replaceAll('"', '""')}"` : (value ?? "");
  const lines = tables.flatMap((table) => {
    const indices = columns.map(({ key }) => table.columns.findIndex((column) => column.key === key));
    return table.lines.map((cells) => indices.map((index) => cells[index]?.csv ?? cells[index]?.value));
  });
  return [columns.map((column) => column.heading), ...lines].map((line) => `${line.map(formatField)}\r\n`).join("");
}
