// The charts of one or several runs' curves, over the community's band.
import { extentOf, fullExtent } from "./chart_axes.js";
import { chartCard, zoomButtons } from "./chart.js";
import { SCORED, loggedLine, tracesByTitle } from "./curve_lines.js";
import { el } from "./dom.js";
import { counted, number } from "./numbers.js";
import { card, idOf } from "./parts.js";
import { pendingChart } from "./redraw.js";
import { change } from "./state.js";

/** @import { Zoom } from "./chart.js" */
/** @import { Drawn, Trace } from "./curve_lines.js" */

const BAND_CHOICES = [
  ["", "Community: behind"],
  ["fit", "Community: in full"],
  ["off", "Community: hidden"],
];

/** Return a formatter with enough decimals to show the changes of these lines. @param {Line[]} lines */
function valueFormat(lines) {
  const [low, high] = extentOf(lines.flatMap(({ y }) => y)) ?? [0, 0];
  const moves = high - low > 1e-5 * Math.abs(high);
  const decimals = moves ? Math.max(2, 1 - Math.floor(Math.log10(high - low))) : 2;
  return (/** @type {number} */ value) => number(value, Math.min(decimals, 12));
}

/**
 * Make the line of the community's median and quartiles. If `loose`, the axes need not fit it.
 * @param {Band} band @param {boolean} loose @returns {Line}
 */
function bandLine(band, loose) {
  return {
    name: "Community median and quartiles",
    x: band.steps,
    y: band.median,
    breaks: band.breaks,
    low: band.low,
    high: band.high,
    notes: band.runs.map((runs) => counted(runs, "run")),
    colour: "var(--community)",
    context: true,
    loose,
  };
}

/**
 * Return the benchmark to mark on a single run's reward curve and, if `whole`, the scored range of steps.
 * @param {Page} page @param {boolean} whole
 */
function scoreMarkers({ score, benchmark }, whole) {
  const scored = whole && score?.fromStep != null && score.toStep != null;
  return {
    levels: benchmark ? [benchmark] : [],
    spans: scored
      ? [{ start: Number(score.fromStep), end: Number(score.toStep), label: "Steps behind the training score" }]
      : [],
  };
}

/**
 * Make the chart of these curves of some of the runs.
 * @param {Context} context @param {Drawn[]} runs @param {[string, Trace[]]} titled @param {Band[]} bands
 * @param {Extent | null} shown The x range, if it is zoomed. @returns {Chart}
 */
function curveChart({ site, state }, runs, [title, traces], bands, shown) {
  const names = (/** @type {Drawn[]} */ some) => some.map(({ name }) => name).join(", ");
  const having = traces.filter(({ line }) => line.y.some((value) => value !== null));
  const broken = traces.filter((trace) => !having.includes(trace)).map(({ run }) => run);
  const missing = runs.filter((run) => !traces.some((trace) => trace.run === run));
  const alone = runs.length === 1 ? runs[0].page : null;
  const lines = having.map((trace) => (shown && loggedLine(trace, shown)) ?? trace.line);
  const notes = [
    title === SCORED && "These runs are scored on different rewards, which may not be comparable.",
    lines.some(({ low }) => low) &&
      "A long curve is drawn as means, each in the middle of the steps that it covers, shaded one standard deviation " +
        `to either side. ${shown ? "Its logged points could not be loaded." : "Zoom in for the logged points."}`,
    ...having.map(
      ({ run, curve }) =>
        curve.shift && `${run.name} began at another rating, so ${curve.shift} is added to it, as on the board.`,
    ),
    broken.length > 0 && `Every value that ${names(broken)} logged is NaN or infinite.`,
    missing.length > 0 && `Not logged by ${names(missing)}.`,
  ];
  const inside = (/** @type {Mark} */ { x }) => !shown || (shown[0] <= x && x <= shown[1]);
  const checkpoints = alone?.checkpoints.map(({ steps, marks }) => ({
    x: steps,
    label: marks.length ? `Checkpoint (${marks.join(", ")})` : "Checkpoint",
  }));
  const [from, to] = extentOf(having.flatMap(({ line }) => line.x)) ?? [0, 0];
  const band = state.band !== "off" && having.length > 0 && bands.find(({ tag }) => tag === title);
  const loose = state.band !== "fit";
  const apart = band && loose && (band.steps[0] > to || band.steps[band.steps.length - 1] < from);
  if (apart) notes.push("Too few other runs have a value at these steps for the community's band.");
  return {
    formatY: valueFormat(lines),
    title,
    xTitle: "Steps",
    yTitle: "",
    note: notes.filter(Boolean).join(" "),
    lines: [...lines, ...(band && !apart ? [bandLine(band, loose)] : [])],
    marks: [
      ...having.flatMap(({ run }) =>
        run.page.marks.map(({ x, label }) => ({ x, label: alone ? label : `${run.name}: ${label}` })),
      ),
      ...(site.atStep ? [{ x: site.atStep, label: "Scored" }] : []),
    ].filter(inside),
    ticks: alone && Object.values(alone.metricTags).includes(title) ? checkpoints?.filter(inside) : undefined,
    ...(alone?.score?.tag === title ? scoreMarkers(alone, !site.atStep) : {}),
  };
}

/**
 * Build a chart's card, which a redraw updates only if its data has changed. Without a line, it has only its note.
 * @param {Chart} chart @param {Zoom} zoom
 */
function curveCard(chart, zoom) {
  if (chart.lines.length === 0) return card(chart.title, el("p", {}, chart.note));
  return pendingChart(chart.title, {
    data: JSON.stringify([chart, zoom]),
    build: () => chartCard(idOf("curve", chart.title), chart, zoom),
    update: (shown) => shown.update(chart, zoom),
  });
}

/**
 * Return the zoom that the address holds, which all of a page's curves share.
 * @param {State} state @param {Extent} full @returns {Zoom}
 */
function sharedZoom(state, full) {
  const [from, to] = state.zoom.split("-").map(Number);
  return {
    full,
    shown: from < to && from < full[1] && to > full[0] && Number.isFinite(to) ? [from, to] : full,
    set: (shown) => change({ zoom: shown ? `${Math.max(0, Math.floor(shown[0]))}-${Math.ceil(shown[1])}` : "" }),
  };
}

/**
 * Build a chart for each tag that one of the runs logged, the board's own metric first.
 * @param {Context} context @param {Drawn[]} runs @param {Band[]} bands
 */
export function curveCharts(context, runs, bands) {
  const { board, state } = context;
  const titled = tracesByTitle(board, runs);
  const chartsOf = (/** @type {Extent | null} */ shown) =>
    titled.map((each) => curveChart(context, runs, each, bands, shown));
  const whole = chartsOf(null);
  const zoom = sharedZoom(state, fullExtent(...whole));
  const charts = zoom.shown === zoom.full ? whole : chartsOf(zoom.shown);
  const onchange = (/** @type {{ target: HTMLSelectElement }} */ event) => change({ band: event.target.value });
  return [
    el(
      "div",
      { class: "heading sticky" },
      el("h3", {}, "Training curves"),
      el(
        "div",
        { class: "actions" },
        titled.some(([title]) => bands.some(({ tag }) => tag === title)) &&
          el(
            "select",
            { id: "choose-band", "aria-label": "The community's band", onchange },
            BAND_CHOICES.map(([value, title]) => el("option", { value, selected: value === state.band }, title)),
          ),
        zoomButtons("curves", zoom),
      ),
    ),
    el(
      "div",
      { class: "grid curves" },
      charts.map((chart) => curveCard(chart, zoom)),
    ),
  ];
}
