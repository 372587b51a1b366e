// The colours of frames: by whose code they are, by how they ran, or by how they changed.
"use strict";

/** A variable of the style sheet, and its meaning. In the order of FrameType in src/jfr/schema.h. */
const FRAME_TYPES = [
  ["interpreted", "Interpreted"], ["compiled", "Compiled"], ["inlined", "Inlined"], ["native", "Native"],
  ["cpp", "C++"], ["kernel", "Kernel"], ["c1", "C1"], ["label", ""],
];
/** In the order of Model.siteOwner. */
const FRAME_OWNERS = [["own", "Your code"], ["library", "Libraries"], ["jdk", "JDK"], ["system", "JVM and native"], ["label", ""]];

/** A variable of the style sheet, and its strength in tenths. @typedef {(node: TreeNode) => [string, number]} Palette */

/** @param {Model} model @param {boolean} byType @returns {Palette} */
function framePalette({ frames, names, siteType, siteOwner }, byType) {
  return ({ name, isFolded, outer }) => {
    if (isFolded || outer < 0) {
      return [isFolded ? "folded" : "label", 10];
    }
    // Methods of one class have one shade, which sets them off from their neighbours.
    return byType ? [FRAME_TYPES[siteType[frames[outer]]][0], 10] : [FRAME_OWNERS[siteOwner[frames[outer]]][0], 10 - (Math.max(names[name].lastIndexOf("."), 0) % 3)];
  };
}

/** Only methods whose change is significant have a colour. It shows how they changed in this place.
 * @param {Significance} significant @returns {Palette} */
function changePalette({ self, total }) {
  return ({ name, isFolded, weight, before }) => {
    const change = (weight - 2 * before) / Math.max(weight - before, before);
    return isFolded ? ["folded", 10] : Math.abs(change) < LEAST_OWN_CHANGE || !(self.has(name) || total.has(name)) ? ["quiet", 10]
      : [change > 0 ? "slower" : "faster", Math.min(Math.round(5 + 10 * Math.abs(change)), 10)];
  };
}

/** @param {Model} model @param {boolean} isComparison @param {boolean} byType */
function showLegend(model, isComparison, byType) {
  const present = new Set(byType ? model.siteType : model.siteOwner);
  const keys = isComparison ? [["slower", "More"], ["quiet", "Within noise"], ["faster", "Less"]]
    : (byType ? FRAME_TYPES : FRAME_OWNERS).filter(([, words], number) => words && present.has(number));
  byId("legend").replaceChildren(...keys.map(([name, words]) => element("span", "", swatch(name), words)));
}
