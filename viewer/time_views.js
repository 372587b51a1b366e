// What is above the graph on each tab: the samples over time, and the choice of a range.
"use strict";

class TimeViews {
  /** @param {Model} model @param {Change} change */
  constructor(model, change) {
    const profile = (this.profile = model.page.profiles[0]);
    const [canvas, pauses] = [element("canvas", ""), element("p", "")];
    [canvas.id, canvas.tabIndex, pauses.id] = ["timeline", 0, "pauses"];
    byId("time").append(canvas, pauses);
    byId("time").hidden = Boolean(model.page.difference) || profile.slotCount < 2;
    const time = (/** @type {number} */ slot) => Math.ceil(this.timeline.timeOf(slot) / 1e6);
    /** @type {Timeline} */
    this.timeline = new Timeline(profile, (from, to, settled) => change({ from: time(from), to: time(to + 1) - 1 }, settled ? "push" : "none"));
  }

  /** @param {State} state @param {Rows} rows */
  draw(state, rows) {
    const slot = (/** @type {number} */ time) => Math.max(Math.floor((time * 1e6 - this.profile.firstSlot) / this.profile.slotLength), 0);
    this.timeline.show(rows.slots, slot(state.from), slot(state.to));
  }
}
