const SPELL_COLOURS = {
  silent: "#9aa4b1", ready: "#6f8fb5", flying: "#2f9a5f", braking: "#d98f14", stopping: "#cf2f36", "handing over": "#8a55c9",
};
const SHIELD_COLOUR = "#e8721f";

// The slider, under lanes that show when things happened. It keeps the replay's time.
class Timeline {
  constructor(flight, span, changed) {
    Object.assign(this, { span, changed, time: span[0], cursors: [] });
    const [min, max] = span, spell = (colour) => ({ begin, end, name }) => this.bar(begin, end, name, "note", colour(name));
    this.slider = element("input", { type: "range", min, max, step: "any", ariaLabel: "Time, in seconds" });
    this.slider.oninput = () => this.seek(+this.slider.value);
    this.slider.onkeydown = (key) => this.press(key);
    this.button = element("button", { ariaLabel: "Play or pause", onclick: () => this.play(!this.playing) }, "▶");
    const speeds = [0.25, 1, 4, 16].map((value) => element("option", { value, selected: value === 1 }, value < 1 ? "¼×" : `${value}×`));
    this.speed = element("select", { ariaLabel: "Speed" }, speeds);
    this.node = element(
      "div",
      "timeline",
      this.lane("supervisor", flight.states.map(spell((name) => SPELL_COLOURS[name]))),
      this.lane("shield", flight.shielded.map(spell(() => SHIELD_COLOUR))),
      this.lane("events", flight.events.toReversed().map(({ time, text, level }) => this.bar(time, time, text, level))),
      element("div", "transport", this.button, this.speed),
      this.slider,
    );
  }

  percent(time) {
    return 100 * clamp((time - this.span[0]) / (this.span[1] - this.span[0]), 0, 1);
  }

  bar(begin, end, title, className, background = "") {
    const left = this.percent(begin), width = this.percent(end) - left;
    const style = { left: `${left}%`, width: `${width}%`, background };
    return element("span", { className, title, style }, width > title.length + 1 && title);
  }

  lane(name, bars) {
    if (!bars.length) return [];
    const cursor = element("div", "cursor"), lane = element("div", "lane", bars, cursor), [low, high] = this.span;
    this.cursors.push(cursor);
    lane.onclick = (click) => this.seek(low + ((click.clientX - lane.getBoundingClientRect().left) / lane.clientWidth) * (high - low));
    return [element("small", "", name), lane];
  }

  press(key) {
    const step = { ArrowLeft: -0.1, ArrowRight: 0.1 }[key.key];
    if (step) this.seek(this.time + step * (key.shiftKey ? 10 : 1));
    if (key.key === " ") this.play(!this.playing);
    if (step || key.key === " ") key.preventDefault();
  }

  seek(time) {
    this.slider.value = this.time = clamp(time, ...this.span);
    for (const cursor of this.cursors) cursor.style.left = `${this.percent(time)}%`;
    this.changed();
  }

  play(playing) {
    cancelAnimationFrame(this.frame);
    this.playing = playing;
    this.button.textContent = playing ? "❚❚" : "▶";
    if (!playing) return;
    if (this.time > this.span[1] - 0.2) this.seek(this.span[0]);
    const advance = (last) => (now) => {
      this.seek(this.time + (this.speed.value * (now - (last ?? now))) / 1000);
      if (this.time < this.span[1]) this.frame = requestAnimationFrame(advance(now));
      else this.play(false);
    };
    this.frame = requestAnimationFrame(advance());
  }
}
