const SERIES_COLOURS = ["#1f6fd6", "#d9730d", "#1a8f5a", "#8a55c9"];
const EVENT_COLOURS = { failure: "#cf2f36", warning: "#e0a030" };
const PLOT_OPTIONS = { displayModeBar: false, responsive: true, showTips: false };
const MOST_EVENT_LINES = 40;

// Plotly reads tags and entities in every label.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const seriesColour = (k) => SERIES_COLOURS[k % SERIES_COLOURS.length];
const axis = (more) => ({ gridcolor: "#edf0f3", zerolinecolor: "#c9d0d8", linecolor: "#c9d0d8", ...more });

function layoutWith(more) {
  const font = { family: getComputedStyle(document.body).fontFamily, size: 11, color: "#5f6b7a" };
  return { font, showlegend: false, hovermode: "x", hoverlabel: { namelength: -1 }, ...more };
}

function tracesOf(chart) {
  return chart.series.map(({ name, points }, k) => {
    const { x, y } = decoded(points), color = seriesColour(k);
    const mode = x.length > 1 ? "lines" : "markers";
    return { x, y, name: plain(name), mode, yhoverformat: ".4~g", line: { color, width: 1.3, simplify: true } };
  });
}

// Outlines that rise from the floor, since plotly's bars have no even widths on a logarithmic axis.
function asHistogram(trace, floor) {
  const first = trace.y.findIndex(Boolean), last = trace.y.findLastIndex(Boolean);
  const x = [...trace.x.subarray(first, last + 2)], y = [...trace.y.subarray(first, last + 2)];
  return {
    ...trace,
    x: [x[0], ...x],
    y: [0, ...y].map((count) => count || floor),
    text: [0, ...y].map(String),
    hoverinfo: "x+text+name",
    fill: "toself",
    hoveron: "points",
    fillcolor: trace.line.color + "55",
    line: { ...trace.line, shape: "hv", simplify: false },
  };
}

function captionOf(chart, className = "") {
  const keys = chart.series.map(({ name }, k) => element("span", { style: { color: seriesColour(k) } }, name));
  return { keys, node: element("div", `caption ${className}`, element("h3", "", chart.title), keys) };
}

const upright = (x, color, dash) => ({ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { color, width: 1, dash } });

// It is drawn once it is in the page, and so has a size.
function chartCard(chart) {
  const plot = element("div", "chart");
  const scale = (dtick) => chart.logarithmic && { type: "log", dtick, tickformat: "~g" };
  const traces = tracesOf(chart).map((trace) => (chart.histogram ? asHistogram(trace, chart.logarithmic ? 0.5 : 0) : trace));
  const label = (text) => ({ text: plain(text), textposition: "end", textangle: 0, xanchor: "left", yanchor: "top" });
  const layout = layoutWith({
    margin: { l: 52, r: 16, t: 8, b: 40 },
    xaxis: axis({ title: { text: plain(chart.x_label), standoff: 6 }, ...scale("D2") }),
    yaxis: axis(scale(1)),
    shapes: Object.entries(chart.limits).map(([name, x]) => ({ ...upright(x, "#cf2f36", "dash"), label: label(name) })),
  });
  queueMicrotask(() => Plotly.newPlot(plot, traces, layout, PLOT_OPTIONS));
  const caption = captionOf(chart, "alone");
  if (chart.series.length === 1) caption.keys[0].remove();
  return element("div", "card", caption.node, plot);
}

// A flight's charts on one time axis, under a cursor that follows the replay.
class Strips {
  static MARGIN = { l: 44, r: 14, t: 6, b: 28 };

  constructor({ charts, events }, span, seek) {
    const share = 1 / charts.length, { t, b } = Strips.MARGIN;
    const marked = events.filter((event) => event.level in EVENT_COLOURS).slice(0, MOST_EVENT_LINES);
    const layout = layoutWith({
      margin: Strips.MARGIN,
      hovermode: false,
      xaxis: axis({ range: [...span], ticksuffix: " s", anchor: `y${charts.length > 1 ? charts.length : ""}`, zeroline: false }),
      shapes: marked.map((event) => upright(event.time, EVENT_COLOURS[event.level], "dot")),
    });
    this.lines = [];
    const captions = charts.map((chart, k) => {
      const suffix = k ? k + 1 : "", { node, keys } = captionOf(chart);
      const domain = [Math.max(1 - (k + 1) * share, 0), 1 - k * share - 0.042];
      layout[`yaxis${suffix}`] = axis({ domain, fixedrange: true, nticks: 5 });
      for (const [n, trace] of tracesOf(chart).entries()) {
        const value = keys[n].appendChild(element("b", { style: { display: "inline-block", minWidth: "3.2em", textAlign: "right" } }));
        this.lines.push({ trace: { ...trace, yaxis: `y${suffix}` }, value });
      }
      node.style.top = `calc(${t + 3}px + (100% - ${t + b}px) * ${k * share})`;
      return node;
    });
    this.plot = element("div", { className: "plot", title: "Click to go there, drag to zoom, double-click to zoom out" });
    this.cursor = element("div", "cursor");
    this.node = element("div", "card strips", this.plot, this.cursor, captions);
    queueMicrotask(async () => {
      await Plotly.newPlot(this.plot, this.lines.map((line) => line.trace), layout, { ...PLOT_OPTIONS, doubleClick: "reset" });
      this.plot.on("plotly_relayout", () => this.show(this.time));
      this.plot.addEventListener("click", (click) => seek(this.timeAt(click.clientX)));
      this.show(this.time);
    });
  }

  timeAt(clientX) {
    const { left, width } = this.plot.getBoundingClientRect(), { l, r } = Strips.MARGIN;
    const [low, high] = this.plot.layout.xaxis.range;
    return low + ((clientX - left - l) / (width - l - r)) * (high - low);
  }

  show(time) {
    this.time = time;
    for (const { trace, value } of this.lines) {
      const k = indexAt(trace.x, time), known = time <= trace.x.at(-1) + 0.15 && Number.isFinite(trace.y[k]);
      value.textContent = known ? trace.y[k].toFixed(2) : "–";
    }
    if (!this.plot.layout) return;
    const [low, high] = this.plot.layout.xaxis.range, share = (time - low) / (high - low), { l, r } = Strips.MARGIN;
    this.cursor.hidden = !(share >= 0 && share <= 1);
    this.cursor.style.left = `calc(${l}px + (100% - ${l + r}px) * ${share})`;
  }
}
