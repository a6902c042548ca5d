// The diagrams are drawn at the width of their container, so their text has the same size on every screen.

const ROW_HEIGHT = 24;
const textContext = document.createElement("canvas").getContext("2d");

function measureText(text) {
  textContext.font = `13px ${getComputedStyle(document.body).fontFamily}`;
  return textContext.measureText(text).width;
}

function truncateText(text, maxWidth) {
  const characters = [...text];
  if (measureText(text) <= maxWidth) return text;
  while (characters.length > 1 && measureText(`${characters.join("")}…`) > maxWidth) characters.pop();
  return `${characters.join("")}…`;
}

const makeScale = (low, high, start, end) => (value) => start + ((value - low) / (high - low)) * (end - start);
const createText = (x, y, text, attributes = {}) => createShape("text", { x, y, ...attributes }, text);
const createTick = (x, y, text, anchor = "middle") => createText(x, y, String(text), { class: "tick", "text-anchor": anchor });
const createLine = (x1, y1, x2, y2, className = "grid") => createShape("line", { x1, y1, x2, y2, class: className });
const createChart = (label, width, height, shapes) =>
  createShape("svg", { width, height, role: "img", "aria-label": label }, shapes.flat(2));

function listRankTicks(count, pixels) {
  const step = [1, 2, 5, 10, 20, 50, 100].find((size) => (count / size) * 36 <= pixels) ?? 200;
  return range(count + 1).filter((rank) => rank === 1 || (rank > 1 && rank % step === 0 && rank - 1 >= step / 2));
}

// One row per algorithm, with a bar of the length of the CD centred on its average rank.
function drawRankChart(comparison, width) {
  const { algorithms, averageRanks } = comparison;
  const [count, difference] = [algorithms.length, computeCriticalDifference(comparison)];
  const order = range(count).sort((a, b) => averageRanks[a] - averageRanks[b]);
  const labelWidth = Math.min(0.42 * width, Math.max(...algorithms.map((item) => measureText(item.label))));
  const [left, right, top, bottom] = [labelWidth + 16, width - 54, 26, 26 + count * ROW_HEIGHT];
  const scale = makeScale(1, count, left, right);
  const toX = (rank) => scale(Math.min(count, Math.max(1, rank)));
  const ticks = listRankTicks(count, right - left).map((rank) => [
    createLine(toX(rank), top - 4, toX(rank), bottom),
    createTick(toX(rank), top - 10, rank),
  ]);
  const rows = order.map((index, position) => {
    const [rank, y, { label }] = [averageRanks[index], top + (position + 0.5) * ROW_HEIGHT, algorithms[index]];
    return createShape(
      "g",
      { class: rank - averageRanks[order[0]] < difference && "leading" },
      createShape("title", {}, label),
      createText(labelWidth, y + 4, truncateText(label, labelWidth), { "text-anchor": "end", class: "name" }),
      createLine(toX(rank - difference / 2), y, toX(rank + difference / 2), y, "bar"),
      createShape("circle", { cx: toX(rank), cy: y, r: 4.5 }),
      createTick(width - 2, y + 4, rank.toFixed(2), "end"),
    );
  });
  return createChart(`Average ranks in ${comparison.metric.label}`, width, bottom + 4, [ticks, rows]);
}

// Label the points in order, each at the first position that overlaps no point and no earlier label.
function placeLabels(points, bounds) {
  const boxes = points.map(({ x, y }) => [x - 5, y - 5, x + 5, y + 5]);
  const isFree = ([left, top, right, bottom]) =>
    left >= bounds[0] && top >= bounds[1] && right <= bounds[2] && bottom <= bounds[3] &&
    boxes.every((box) => right <= box[0] || left >= box[2] || bottom <= box[1] || top >= box[3]);
  return points.map(({ x, y, label, isOptimal }) => {
    const text = truncateText(label, 150);
    const size = measureText(text);
    const corners = [[x + 7, y - 17], [x - 7 - size, y - 17], [x + 8, y - 7], [x - 8 - size, y - 7], [x + 7, y + 3], [x - 7 - size, y + 3], [x - size / 2, y - 21], [x - size / 2, y + 7]];
    const box = corners.map(([left, top]) => [left, top, left + size, top + 14]).find(isFree);
    if (box) boxes.push(box);
    return box && createText(box[0], box[1] + 11, text, { class: isOptimal ? "label" : "label tick" });
  });
}

// Rank against fit time, with the Pareto front. `entries` are {label, rank, seconds} of one machine.
function drawParetoChart(entries, rankCount, width) {
  const height = Math.min(560, 280 + 7 * entries.length);
  const [left, right, top, bottom] = [34, width - 18, 24, height - 44];
  const exponents = entries.map((entry) => Math.log10(entry.seconds));
  const [low, high] = [Math.floor(Math.min(...exponents) - 0.05), Math.ceil(Math.max(...exponents) + 0.05)];
  const [toX, toY] = [makeScale(low, high, left, right), makeScale(1, rankCount, top, bottom - 10)];
  const points = entries.map((entry, index) => {
    const dominates = ({ rank, seconds }) => rank <= entry.rank && seconds <= entry.seconds && (rank < entry.rank || seconds < entry.seconds);
    return { ...entry, x: toX(exponents[index]), y: toY(entry.rank), isOptimal: !entries.some(dominates) };
  });
  points.sort((a, b) => b.isOptimal - a.isOptimal || a.rank - b.rank);
  const front = points.filter((point) => point.isOptimal).reverse();
  return createChart("Rank against fit time", width, height, [
    range(high - low + 1).map((offset) => [
      createLine(toX(low + offset), top - 10, toX(low + offset), bottom),
      createTick(toX(low + offset), bottom + 16, Number(`1e${low + offset}`)),
    ]),
    listRankTicks(rankCount, bottom - top).map((rank) => [
      createLine(left, toY(rank), right, toY(rank)),
      createTick(left - 8, toY(rank) + 4, rank, "end"),
    ]),
    createTick((left + right) / 2, height - 6, "Fit time in seconds"),
    createShape("path", { class: "front", d: front.map(({ x, y }, index) => (index ? `H${x}V${y}` : `M${x} ${y}`)).join("") }),
    points.map(({ x, y, label, isOptimal }) =>
      createShape("g", { class: isOptimal && "leading" }, createShape("title", {}, label), createShape("circle", { cx: x, cy: y, r: 4.5 })),
    ),
    placeLabels(points, [left, 0, width, bottom]),
  ]);
}
