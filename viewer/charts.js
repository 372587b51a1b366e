// The overview's charts, on one time axis.
"use strict";

class OverviewCharts {
  /** @param {Model} model @param {Change} change */
  constructor(model, change) {
    this.model = model;
    this.change = change;
  }

  /** @param {State} state */
  draw(state) {
    byId("charts").hidden = state.view !== "overview";
  }
}
