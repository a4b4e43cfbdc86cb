const VIEWS = ["Follow", "Whole flight", "From above"];
const NEWS_TIME = 3; // s for which an event stays in the replay's corner
const seconds = (time) => `${time.toFixed(2).replace("-", "−")} s`;

// A flight's verdict, figures, replay, charts and events.
class FlightView {
  constructor(flight) {
    this.flight = flight;
    const canvas = element("canvas", { title: "Drag to turn, shift-drag to move, scroll to zoom" });
    this.scene = new Scene(flight, canvas, () => this.show());
    const times = this.scene.poses.t, span = [times[0], Math.max(times.at(-1), times[0] + 0.1)];
    this.timeline = new Timeline(flight, span, () => this.show());
    this.strips = new Strips(flight, span, (time) => this.timeline.seek(time));
    this.readout = element("div", "readout");
    this.views = VIEWS.map((view) => element("button", { onclick: () => this.look(view) }, view));
    const stage = element("div", "stage", canvas, this.readout, element("div", "views", this.views));
    const layers = element("div", "layers", this.scene.layers.map((layer) => this.switchFor(layer)));
    this.player = element("div", "card player", stage, layers, this.timeline.node);
    this.node = element(
      "div",
      "flight",
      verdictLine(flight.verdict, flight.name && `${flight.name} · `, ` · at ${seconds(flight.verdict.time)}`),
      figureCards(flight.figures),
      element("div", "replay", this.player, this.strips.node),
      element("div", "cards", this.eventsCard(), this.shieldCard(), flight.timing && chartCard(flight.timing)),
    );
    this.watcher = new ResizeObserver(() => this.show());
    this.watcher.observe(canvas);
  }

  // Call once it is in the page.
  open() {
    const { verdict } = this.flight;
    this.look(verdict.level === "failure" ? "Follow" : "Whole flight");
    this.timeline.seek(verdict.time);
  }

  close() {
    this.timeline.play(false);
    this.watcher.disconnect();
    this.node.querySelectorAll(".js-plotly-plot").forEach((plot) => Plotly.purge(plot));
  }

  look(view) {
    this.scene.camera.choose(view);
    for (const button of this.views) button.ariaPressed = button.textContent === view;
    this.show();
  }

  show() {
    const { time } = this.timeline, { states, shielded, events } = this.flight;
    this.scene.paint(time);
    this.strips.show(time);
    const shielding = spellAt(shielded, time);
    const news = events.filter((event) => event.time <= time + 1e-3 && time < event.time + NEWS_TIME).slice(0, 3);
    const [north, east, down] = this.scene.position.map((value) => value.toFixed(2));
    this.readout.replaceChildren(
      element("p", "", element("b", "", seconds(time)), spellAt(states, time)?.name),
      element("p", "", `N ${north}  E ${east}  D ${down} m`),
      element("p", { style: { color: COLOURS.shield } }, shielding && `shield: ${shielding.name}`),
      ...news.map(({ text, level }) => element("p", level, text)),
    );
  }

  switchFor(layer) {
    const box = element("input", { type: "checkbox", checked: true, style: { accentColor: layer.colour } });
    box.onchange = () => {
      layer.shown = box.checked;
      this.show();
    };
    return element("label", "", box, layer.name);
  }

  rowAt(time, level, ...cells) {
    const open = () => {
      this.timeline.seek(time);
      this.player.scrollIntoView({ block: "nearest" });
    };
    return { cells: [seconds(time).replace(" ", "\u00a0"), ...cells], level, open };
  }

  eventsCard() {
    const rows = this.flight.events.map(({ time, text, level }) => this.rowAt(time, level, text));
    return listingCard("Events, the worst first", ["Time", "What happened, and why"], rows);
  }

  shieldCard() {
    const rows = this.flight.shielded.map(({ begin, end, name }) => this.rowAt(begin, "note", name, `${(end - begin).toFixed(1)} s`));
    return rows.length && listingCard("The shield's interventions", ["Time", "Cause", "For"], rows);
  }
}
