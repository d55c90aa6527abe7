// A Copy button above each block of code and each table in a finished answer.
import { element } from "./site.js";

// The start of a cell that a spreadsheet would run as a formula. A signed number is not one.
const FORMULA_START = /^(?=[=@]|[-+](?![\d.,]+%?$))/;

function cellText(cell) {
  return cell.textContent.replace(/\s+/g, " ").trim().replace(FORMULA_START, "'");
}

// A table gets tabs between its cells, so that it can be pasted into a spreadsheet.
function textToCopy(block) {
  if (!block.rows) return block.textContent;
  return [...block.rows].map((row) => [...row.cells].map(cellText).join("\t")).join("\n");
}

export function addCopyButtons() {
  // A block that has its button also has a tabindex.
  const selector = ".run:not(.working) .answer :is(pre, table):not([tabindex])";
  for (const block of document.querySelectorAll(selector)) {
    const button = element("button", {
      className: "ghost small copy-block",
      textContent: document.body.dataset.copyLabel,
    });
    button.dataset.copy = textToCopy(block);
    block.tabIndex = 0;
    block.before(button);
  }
}
