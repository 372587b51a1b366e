// The hot parts of the machine code that a method was compiled or inlined into, as `jplumb annotate` shows them.
"use strict";

/**
 * @typedef {[offset: number, samples: number, text: number, frames: number, loopDepth: number, mark: number]} Instruction
 *   `text`, `frames` and `mark` are positions in `strings`. Frames are "method:line" on a line each, innermost first.
 * @typedef {[count: number, samples: number]} SkippedInstructions
 * @typedef {{name: string, id: number, compiler: string, osr: boolean, size: number, samples: number, caveat: string,
 *   instructions: (Instruction | SkippedInstructions)[]}} Compilation
 * @typedef {{samples: number, strings: string[], compilations: Compilation[]}} MachineCode
 */

const [COMPILATIONS_SHOWN, MOST_LOOP_BARS] = [3, 6];

/** With --simple, the page's names lack their packages. @param {string} frame @param {string} method */
function isFrameOf(frame, method) {
  const name = printable(frame).replace(/:\d+$/, "");
  return name === method || shortName(name) === method;
}

/** @param {MachineCode} code @param {Instruction | SkippedInstructions} instruction @param {string} method */
function isInstructionOf(code, instruction, method) {
  return instruction.length > 2 && code.strings[instruction[3] ?? 0].split("\n").some((frame) => isFrameOf(frame, method));
}

/** @param {Instruction} instruction @param {...(string | Node)} content */
function instructionCell(instruction, ...content) {
  return element("td", "", element("span", "loops", "│".repeat(Math.min(instruction[4], MOST_LOOP_BARS))), ...content);
}

/** @param {MachineCode} code @param {Compilation} compilation @param {Instruction | SkippedInstructions} instruction */
function instructionRow(code, compilation, instruction) {
  if (instruction.length === 2) {
    const skipped = element("td", "faint", `${instruction[0].toLocaleString("en")} instructions`);
    return listingRow(instruction[1], compilation.samples, element("td", "number", "⋮"), skipped);
  }
  const [offset, samples, text] = instruction;
  return listingRow(samples, compilation.samples, element("td", "number", `0x${offset.toString(16)}`),
    instructionCell(instruction, printable(code.strings[text])));
}

/** A row that names the Java line of an instruction, unless the one before has the same.
 * @param {MachineCode} code @param {Instruction | SkippedInstructions} instruction
 * @param {Instruction | SkippedInstructions | undefined} previous */
function placeRows(code, instruction, previous) {
  if (instruction.length === 2 || (previous?.[3] === instruction[3] && previous[5] === instruction[5])) {
    return [];
  }
  const chain = code.strings[instruction[3]].trimEnd().split("\n").map(printable);
  const mark = code.strings[instruction[5]];
  const place = element("span", "place", shortName(chain[0]) + (mark && ` (${mark})`));
  place.title = chain.join("\n");
  return [listingRow(0, 1, element("td", "number"), instructionCell(instruction, place))];
}

/** The listing is made when it is first opened. @param {MachineCode} code @param {Compilation} compilation @param {string} method */
function compilationDetails(code, compilation, method) {
  const { name, compiler, osr, samples, instructions } = compilation;
  const where = isFrameOf(name, method) ? "Compiled" : `Inlined into ${printable(shortName(name))}`;
  const details = element("details", "",
    element("summary", "", `${where} by ${compiler}${osr ? ", for a running loop" : ""}: ${percent(samples, code.samples)} of the CPU samples`));
  details.addEventListener("toggle", () => {
    const isOwn = instructions.map((each) => isInstructionOf(code, each, method));
    const rows = instructions.map((each) => instructionRow(code, compilation, each));
    rows.forEach((row, index) => row.classList.toggle("other", !isOwn[index]));
    const weights = instructions.map((each, index) => (isOwn[index] ? each[1] : 0));
    details.append(
      element("p", "faint", `Compilation ${compilation.id}, ${formatAmount(compilation.size, "bytes")}. Shares are of its ` +
        `${samples.toLocaleString("en")} samples, whatever the filters. A bar marks a loop.`),
      ...(compilation.caveat ? [element("p", "doubt", compilation.caveat)] : []),
      listingBox(`Machine code of ${method}`,
        rows.flatMap((row, index) => [...placeRows(code, instructions[index], instructions[index - 1]), row]),
        rows[weights.indexOf(Math.max(...weights))]));
  }, { once: true });
  return details;
}

/** Empty if the page has no code for the method. @param {Model} model @param {string} name */
function machineCodeListings(model, name) {
  const method = methodNamed(model, name);
  const code = /** @type {{machineCode?: MachineCode}} */ (model.page).machineCode;
  if (!code) {
    return [];
  }
  const found = code.compilations
    .map((compilation) => ({
      compilation,
      samples: compilation.instructions.reduce((sum, each) => sum + (each[1] && isInstructionOf(code, each, method) ? each[1] : 0), 0),
    }))
    .filter(({ samples }) => samples)
    .sort((a, b) => b.samples - a.samples);
  return !found.length ? [] : [element("div", "machine-code", element("h3", "", "Machine code"),
    ...found.slice(0, COMPILATIONS_SHOWN).map(({ compilation }) => compilationDetails(code, compilation, method)))];
}
