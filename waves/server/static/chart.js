// Draws each figure that templates/chart.html makes. Its data are as in waves/console/charts.py.

import { Wording, element, number } from "./chart-text.js";
import { call, complain } from "./console.js";

const STROKES = {
  measured: { stroke: "#0b5c8f", width: 1.75 },
  reference: { stroke: "#566470", width: 1.25, dash: [5, 4] },
  limit: { stroke: "#b3261e", width: 1.25, dash: [2, 3] },
};
const OTHER_STROKES = ["#b86200", "#1d6b3c", "#7b3fa0", "#00838f"];
const FILLS = { alert: "rgb(179 38 30 / 11%)", work: "rgb(224 160 48 / 24%)", excluded: "rgb(86 100 112 / 18%)" };
const AXIS = { stroke: "#566470", font: "12px system-ui, sans-serif", grid: { stroke: "#e6ebef", width: 1 }, ticks: { show: false } };
const KEYS = { "+": "in", "=": "in", "-": "out", ArrowLeft: "earlier", ArrowRight: "later", 0: "reset", Escape: "reset" };
const NARROWEST = 1800, LEAST_DRAG = 8, SETTLING_MS = 200;

const styleOf = (line, n) => STROKES[line.role] ?? { stroke: OTHER_STROKES[n % OTHER_STROKES.length], width: 1.25 };
const shares = (_, least, most) => [Math.min(0, least), Math.max(105, most)];
const columnsOf = (chart) => [chart.times, ...chart.lines.map((line) => line.values)];

// A value between two gaps has no line to show it.
function lonePoints(plot, series) {
  const values = plot.data[series], [first, last] = plot.series[0].idxs;
  const lone = [];
  for (let n = first; n <= last; n++) if (values[n] != null && values[n - 1] == null && values[n + 1] == null) lone.push(n);
  return lone.length ? lone : null;
}

class ChartView {
  constructor(figure, chart) {
    this.figure = figure;
    this.box = figure.querySelector(".plot");
    this.whole = this.chart = chart;
    this.wording = new Wording(chart);
    const [first, last] = [chart.times[0], chart.times.at(-1)];
    this.bounds = this.period = last - first < NARROWEST ? [first - NARROWEST, last + NARROWEST] : [first, last];
    this.writeKeys();
    this.plot = new uPlot(this.options(), columnsOf(chart), this.box);
    this.listen();
    this.listenToFingers();
    this.zoom(...this.bounds);
  }

  size() {
    return { width: this.box.clientWidth, height: this.box.clientHeight };
  }

  options() {
    const widest = (labels) => 14 + 7 * Math.max(2, ...(labels ?? []).map((label) => label.length));
    return {
      ...this.size(),
      padding: [10, 26, 0, 0],
      tzDate: (seconds) => uPlot.tzDate(new Date(1000 * seconds), this.chart.timezone),
      legend: { show: false },
      cursor: { y: false, drag: { setScale: false, dist: LEAST_DRAG }, bind: { dblclick: () => () => this.move("reset") } },
      scales: { x: { range: () => this.period }, y: this.chart.unit === "%" ? { range: shares } : {} },
      series: [{}, ...this.chart.lines.map((line, n) => ({
        ...styleOf(line, n), points: { show: false, filter: lonePoints, size: 4, fill: styleOf(line, n).stroke },
      }))],
      axes: [
        { ...AXIS, size: 42, space: 64, values: (_, times, _axis, _space, step) => this.wording.ticks(times, step) },
        { ...AXIS, size: (_, labels) => widest(labels), values: (_, levels) => levels.map(number) },
      ],
      hooks: {
        drawClear: [(plot) => this.drawBands(plot)],
        setCursor: [(plot) => this.writeValues(plot.cursor.idx)],
        setSelect: [(plot) => this.zoomToSelection(plot)],
      },
    };
  }

  drawBands(plot) {
    const { left, top, width, height } = plot.bbox;
    plot.ctx.save();
    for (const band of this.chart.bands.filter((each) => each.end >= this.period[0] && each.start <= this.period[1])) {
      const [from, to] = [band.start, band.end].map((at) => Math.min(Math.max(plot.valToPos(at, "x", true), left), left + width));
      plot.ctx.fillStyle = FILLS[band.role];
      plot.ctx.fillRect(from, top, Math.max(to - from, 2), height);
    }
    plot.ctx.restore();
  }

  writeKeys() {
    const key = (style, ...words) => element("span", Object.assign(element("i"), { style }), ...words);
    this.readouts = this.chart.lines.map(() => element("b"));
    this.clock = element("time");
    const lines = this.chart.lines.map((line, n) => {
      const { stroke, dash } = styleOf(line, n);
      return key(`border-top: 2px ${dash ? "dashed" : "solid"} ${stroke}`, line.label, " ", this.readouts[n]);
    });
    const labels = (role) => [...new Set(this.chart.bands.filter((band) => band.role === role).map((band) => band.label))];
    const bands = Object.keys(FILLS).filter((role) => labels(role).length).map((role) =>
      key(`height: .8rem; background: ${FILLS[role]}`, labels(role).slice(0, 3).join(", ")));
    this.figure.querySelector(".keys").replaceChildren(element("b", this.chart.unit), ...lines, ...bands, this.clock);
  }

  writeValues(n) {
    const at = this.chart.times[n];
    this.clock.textContent = at === undefined ? "" : this.wording.time(at);
    this.readouts.forEach((readout, line) => {
      readout.textContent = at === undefined ? "" : this.wording.amount(this.chart.lines[line].values[n]);
    });
  }

  describe() {
    const { figure, chart, period: [since, until] } = this;
    const shown = [...chart.times.keys()].filter((n) => since <= chart.times[n] && chart.times[n] <= until);
    figure.querySelector("[aria-live]").textContent = this.wording.summary(chart, shown, figure.dataset.summary) || figure.dataset.empty;
    if (figure.querySelector("details").open) figure.querySelector("table").replaceChildren(...this.wording.table(chart, shown, figure.dataset.time));
  }

  listen() {
    new ResizeObserver(() => this.plot.setSize(this.size())).observe(this.box);
    this.figure.querySelector("details").addEventListener("toggle", () => this.describe());
    for (const button of this.figure.querySelectorAll("[data-move]")) button.addEventListener("click", () => this.move(button.dataset.move));
    this.box.addEventListener("keydown", (event) => {
      if (!KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      this.move(KEYS[event.key]);
    });
  }

  // uPlot knows only the mouse. One finger selects as that does, and two keep hold of the times under them.
  listenToFingers() {
    const { plot } = this;
    const places = (event) => [...event.targetTouches].map((touch) => touch.clientX - plot.over.getBoundingClientRect().left);
    const select = (left, width) => plot.setSelect({ left, width, top: 0, height: plot.over.clientHeight }, false);
    let held = [], isScrolling = false;
    plot.over.addEventListener("pointercancel", () => (isScrolling = true));
    plot.over.addEventListener("touchstart", (event) => {
      held = places(event).map((x) => ({ x, at: plot.posToVal(x, "x") }));
      isScrolling = false;
      select(0, 0);
    }, { passive: true });
    plot.over.addEventListener("touchmove", (event) => {
      const [one, other] = places(event);
      if (held.length === 1 && !isScrolling) select(Math.min(one, held[0].x), Math.abs(one - held[0].x));
      if (held.length !== 2 || other === undefined || Math.abs(other - one) < LEAST_DRAG) return;
      const secondsAPixel = Math.abs((held[1].at - held[0].at) / (other - one));
      const since = held[0].at - one * secondsAPixel;
      this.zoom(since, since + plot.over.clientWidth * secondsAPixel);
    }, { passive: true });
    plot.over.addEventListener("touchend", () => this.zoomToSelection(plot));
  }

  zoomToSelection(plot) {
    const { left, width } = plot.select;
    plot.setSelect({ left: 0, width: 0 }, false);
    if (width >= LEAST_DRAG) this.zoom(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
  }

  move(how) {
    const [since, until] = this.period, quarter = (until - since) / 4;
    const [early, late] = { in: [1, -1], out: [-2, 2], earlier: [-1, -1], later: [1, 1], reset: [] }[how];
    if (how === "reset") this.zoom(...this.bounds);
    else this.zoom(since + early * quarter, until + late * quarter);
  }

  zoom(since, until) {
    const [first, last] = this.bounds;
    const length = Math.round(Math.min(Math.max(until - since, NARROWEST), last - first));
    const start = Math.min(Math.max(Math.round((since + until - length) / 2), first), last - length);
    const isWhole = length >= Math.round(last - first);
    this.period = [start, start + length];
    const spent = { in: length <= NARROWEST, out: isWhole, reset: isWhole, earlier: start <= first, later: start + length >= last };
    for (const button of this.figure.querySelectorAll("[data-move]")) button.ariaDisabled = spent[button.dataset.move];
    this.show(this.whole);
    clearTimeout(this.settling);
    if (!isWhole && this.whole.is_thinned && this.figure.dataset.url) this.settling = setTimeout(() => this.refine(this.period), SETTLING_MS);
  }

  async refine(period) {
    const url = new URL(this.figure.dataset.url, location.href);
    url.searchParams.set("since", Math.floor(period[0]));
    url.searchParams.set("until", Math.ceil(period[1]));
    try {
      const finer = await call("GET", url);
      complain(this.figure, "");
      if (period === this.period && finer.times.length) this.show(finer);
    } catch (error) {
      complain(this.figure, error.message);
    }
  }

  // A closer look may be of other lines, such as hours in place of nights.
  show(chart) {
    const linesOf = ({ lines }) => JSON.stringify(lines.map(({ label, role }) => [label, role]));
    const isAlike = linesOf(chart) === linesOf(this.chart);
    this.chart = chart;
    this.writeKeys();
    if (!isAlike) {
      while (this.plot.series.length > 1) this.plot.delSeries(1);
      this.options().series.slice(1).forEach((series) => this.plot.addSeries(series));
    }
    this.plot.setData(columnsOf(chart));
    this.describe();
  }
}

async function draw(figure) {
  try {
    const chart = figure.dataset.chart ? JSON.parse(figure.dataset.chart) : await call("GET", figure.dataset.url);
    if (chart.lines.some((line) => line.values.some((value) => value != null))) return new ChartView(figure, chart);
    figure.querySelector(".keys").textContent = figure.dataset.empty;
  } catch (error) {
    figure.querySelector(".keys").textContent = "";
    complain(figure, error.message);
  }
  figure.classList.add("empty");
}

document.querySelectorAll("figure.chart").forEach(draw);
