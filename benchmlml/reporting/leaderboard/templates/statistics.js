// Ranks, ratings and paired tests for the visitor's subset. These functions mirror benchmlml.analysis and
// benchmlml.results.summary, take their constants from there, and are tested against them.

const sum = (values) => values.reduce((total, value) => total + value, 0);
const mean = (values) => sum(values) / values.length;
const range = (count) => [...Array(count).keys()];

function computeTieTolerance(values) {
  const largest = values.reduce((max, value) => (Number.isFinite(value) ? Math.max(max, Math.abs(value)) : max), 0);
  return DATA.constants.relativeTieTolerance * largest;
}

// Rank from 1 for the smallest value. Values within `tolerance` of each other get their mean rank.
function computeMidranks(values, tolerance) {
  const order = range(values.length).sort((a, b) => values[a] - values[b] || 0);
  const ranks = Array(values.length);
  for (let start = 0, end = 1; start < order.length; start = end++) {
    while (end < order.length && values[order[end]] <= values[order[end - 1]] + tolerance) end++;
    for (const index of order.slice(start, end)) ranks[index] = (start + end + 1) / 2;
  }
  return ranks;
}

const getResult = (algorithm, dataset) => algorithm.results[dataset.index];
const getMean = (algorithm, dataset, metric) => getResult(algorithm, dataset).means?.[metric.index] ?? null;

// Rank `algorithms`, each of which scored or failed on all `datasets`. The variants of one dataset are one
// row. `gains` are signed scores, and -Infinity for a failure.
function compareAlgorithms(metric, algorithms, datasets) {
  const getGain = (item, dataset) => {
    const value = getMean(item, dataset, metric);
    return value === null ? -Infinity : metric.higherIsBetter ? value : -value;
  };
  const groups = Map.groupBy(datasets, (dataset) => dataset.group);
  const gains = [...groups.values()].map((variants) =>
    algorithms.map((item) => mean(variants.map((dataset) => getGain(item, dataset)))),
  );
  const ranks = gains.map((row) => computeMidranks(row.map((gain) => -gain), computeTieTolerance(row)));
  const averageRanks = algorithms.map((_, index) => mean(ranks.map((row) => row[index])));
  return { metric, algorithms, datasets, groups: [...groups.keys()], gains, ranks, averageRanks };
}

// Return one comparison per metric, on the datasets where any algorithm has a score in it. All are of the
// same algorithms: those that scored or failed everywhere.
function compareAcrossMetrics(metrics, algorithms, datasets) {
  const coverages = metrics
    .map((metric) => {
      const scored = datasets.filter((dataset) => algorithms.some((item) => getMean(item, dataset, metric) !== null));
      const isComplete = (item) =>
        scored.every((dataset) => getMean(item, dataset, metric) !== null || getResult(item, dataset).failed);
      return { metric, scored, complete: algorithms.filter(isComplete) };
    })
    .filter(({ scored, complete }) => scored.length && complete.length);
  const ranked = algorithms.filter((item) => coverages.every(({ complete }) => complete.includes(item)));
  return ranked.length ? coverages.map(({ metric, scored }) => compareAlgorithms(metric, ranked, scored)) : [];
}

// Return whether equal algorithms would fall in one order on all datasets too often for any test to reject.
function hasTooFewDatasets({ algorithms, groups }) {
  const logOrderCount = sum(algorithms.map((_, index) => Math.log(index + 1)));
  return Math.exp((1 - groups.length) * logOrderCount) >= DATA.constants.alpha;
}

function computeCriticalDifference({ algorithms: { length: count }, groups }) {
  return DATA.nemenyiQuantiles[count] * Math.sqrt((count * (count + 1)) / (6 * groups.length));
}

// Solve matrix x = vector for a positive definite, row-major matrix, which is overwritten.
function solveCholesky(matrix, vector) {
  const size = vector.length;
  for (let row = 0; row < size; row++) {
    for (let column = 0; column <= row; column++) {
      let value = matrix[row * size + column];
      for (let inner = 0; inner < column; inner++) value -= matrix[row * size + inner] * matrix[column * size + inner];
      matrix[row * size + column] = row === column ? Math.sqrt(value) : value / matrix[column * size + column];
      if (column < row) vector[row] -= matrix[row * size + column] * vector[column];
    }
    vector[row] /= matrix[row * size + row];
  }
  for (let row = size - 1; row >= 0; row--) {
    vector[row] /= matrix[row * size + row];
    for (let column = 0; column < row; column++) vector[column] -= matrix[row * size + column] * vector[row];
  }
  return vector;
}

function fitStrengths(meanWins, datasetCount, start) {
  const count = meanWins.length;
  const prior = DATA.constants.priorGames / Math.max(1, count - 1);
  const target = Float64Array.from(meanWins, (wins) => (datasetCount * wins + (prior * count) / 2) / (datasetCount + prior));
  const [strengths, hessian] = [Float64Array.from(start), new Float64Array(count * count)];
  for (let stepSize = Infinity; stepSize > DATA.constants.stepTolerance; ) {
    const gradient = target.map((wins) => wins - 0.5);
    hessian.fill(1 / count);
    for (let row = 0; row < count; row++) {
      for (let column = 0; column < row; column++) {
        const probability = 1 / (1 + Math.exp(strengths[column] - strengths[row]));
        const variance = probability * (1 - probability);
        gradient[row] -= probability;
        gradient[column] -= 1 - probability;
        hessian[row * count + column] -= variance;
        hessian[row * count + row] += variance;
        hessian[column * count + column] += variance;
      }
    }
    const step = solveCholesky(hessian, gradient);
    stepSize = Math.max(...step) - Math.min(...step);
    const damping = stepSize ? Math.log1p(stepSize) / stepSize : 1;
    step.forEach((value, index) => (strengths[index] += damping * value));
  }
  return strengths;
}

function computePercentile(values, fraction) {
  const [sorted, position] = [Float64Array.from(values).sort(), fraction * (values.length - 1)];
  const below = sorted[Math.floor(position)];
  return below + (position % 1) * (sorted[Math.ceil(position)] - below);
}

// Return {elo, lower, upper, winRates} for each algorithm of the comparisons.
function computeRatings(comparisons) {
  const rows = comparisons.flatMap(({ groups, ranks }) => groups.map((group, index) => [group, ranks[index]]));
  const games = [...Map.groupBy(rows, ([group]) => group).values()].map((items) => items.map(([, ranks]) => ranks));
  const indices = range(comparisons[0].algorithms.length);
  const winRates = indices.map(() => new Float64Array(indices.length));
  for (const game of games) {
    const weight = 1 / (2 * game.length * games.length);
    for (const ranks of game) {
      for (const row of indices) {
        for (const column of indices) winRates[row][column] += weight * (1 + Math.sign(ranks[column] - ranks[row]));
      }
    }
  }
  // An algorithm of midrank r wins count - r + 1/2 games, half a game against itself included.
  const wins = games.map((game) => indices.map((index) => indices.length + 0.5 - mean(game.map((row) => row[index]))));
  const fit = (sample, start) =>
    fitStrengths(indices.map((index) => mean(sample.map((row) => row[index]))), sample.length, start);
  const strengths = fit(wins, indices.map(() => 0));
  const { drawRange, eloMean, eloScale } = DATA.constants;
  const resamples = range(wins.length > 1 ? DATA.draws[0].length : 0).map((resample) =>
    fit(wins.map((_, row) => wins[Math.floor((DATA.draws[row][resample] * wins.length) / drawRange)]), strengths),
  );
  return indices.map((index) => {
    const samples = resamples.map((values) => eloMean + eloScale * values[index]);
    const [lower, upper] = [0.025, 0.975].map((level) => (samples.length ? computePercentile(samples, level) : null));
    return { elo: eloMean + eloScale * strengths[index], lower, upper, winRates: winRates[index] };
  });
}

const FAILURE_GAP = 1e100;
const signedRankDistributions = new Map();

// The exact two-sided p-value of Wilcoxon's signed-rank test, without the zero differences.
function computeWilcoxonPValue(differences, tolerance) {
  const nonzero = differences.filter(Boolean);
  const ranks = computeMidranks(nonzero.map(Math.abs), tolerance).map((rank) => 2 * rank);
  const [total, positive] = [sum(ranks), sum(ranks.filter((_, index) => nonzero[index] > 0))];
  const key = String(ranks.toSorted());
  if (!signedRankDistributions.has(key)) {
    const mass = new Float64Array(total / 2 + 1);
    mass[0] = 0.5 ** ranks.length;
    for (const rank of ranks) for (let value = mass.length - 1; value >= rank; value--) mass[value] += mass[value - rank];
    for (let value = 1; value < mass.length; value++) mass[value] += mass[value - 1];
    signedRankDistributions.set(key, mass);
  }
  return Math.min(1, 2 * signedRankDistributions.get(key)[Math.min(positive, total - positive)]);
}

// Return the wins, ties and losses of column `first` against `second`, with Holm's p over all pairs.
function comparePair({ algorithms, gains, ranks }, first, second) {
  const tolerance = computeTieTolerance(gains.flat());
  const clip = (gain) => Math.max(gain, -FAILURE_GAP);
  const getDifferences = (a, b) => gains.map((row, index) => (ranks[index][a] === ranks[index][b] ? 0 : clip(row[a]) - clip(row[b])));
  const differences = getDifferences(first, second);
  const pValue = computeWilcoxonPValue(differences, tolerance);
  const family = algorithms.flatMap((_, a) => range(a).map((b) => computeWilcoxonPValue(getDifferences(a, b), tolerance)));
  const adjusted = family
    .sort((a, b) => a - b)
    .reduce((max, value, index) => (value <= pValue ? Math.max(max, value * (family.length - index)) : max), 0);
  const [wins, ties, losses] = [1, 0, -1].map((sign) => differences.filter((gap) => Math.sign(gap) === sign).length);
  return { wins, ties, losses, pairCount: family.length, adjustedPValue: Math.min(1, adjusted) };
}
