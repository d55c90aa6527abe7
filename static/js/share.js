// The Share dialog. A removed row takes the focus with it, so it goes to what adds another.
import { on } from "./site.js";

on("htmx:beforeSwap", ".share-choice li", (row, { detail }) => {
  if (!detail.shouldSwap) return;
  const choice = row.closest(".share-choice");
  // Which button is in sight depends on whether a row is left.
  requestAnimationFrame(() => {
    [...choice.querySelectorAll("[data-adds]")].find((adds) => adds.checkVisibility())?.focus();
  });
});
