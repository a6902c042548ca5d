// DOM construction and formatting. Text from the results only ever becomes text nodes and attribute values.

function fillElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) if (value || value === 0) element.setAttribute(name, value);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

const createElement = (tag, attributes = {}, ...children) => fillElement(document.createElement(tag), attributes, children);
const createShape = (tag, attributes = {}, ...children) =>
  fillElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const createNote = (...children) => createElement("p", { class: "note" }, ...children);
const createScrollRegion = (label, child) =>
  createElement("div", { class: "scroll", role: "region", "aria-label": label, tabindex: "0" }, child);
const getElement = (id) => document.getElementById(id);
const setChildren = (id, ...children) => getElement(id).replaceChildren(...children.flat().filter(Boolean));

const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const joinNames = (names) => new Intl.ListFormat("en-GB").format(names);
const formatPercentage = (fraction) => `${Math.round(100 * fraction)}%`;
const formatMetricHeading = (metric) => `${metric.label}\u00a0${metric.higherIsBetter ? "↑" : "↓"}`;
const formatSeconds = (seconds) => (seconds >= 100 ? seconds.toFixed(0) : seconds.toPrecision(3));
const formatPValue = (value) => (value < 0.001 ? value.toExponential(1) : String(Number(value.toPrecision(3))));

function formatScore(value, deviation, metric) {
  return value.toFixed(metric.decimals) + (deviation === null ? "" : `±${deviation.toFixed(metric.decimals)}`);
}
