// The dialog in which Publish asks about files that failed, or are still uploading or being read.
import { on } from "./site.js";
import { showUnsent } from "./uploads.js";

const dialog = () => document.querySelector("dialog[open] #unready");
let goOn;

// Call it after each reply to Publish, which may have brought the dialog.
export function askAboutFiles(whenReady) {
  goOn = whenReady;
  showUnsent();
  // What has failed will not get better by waiting.
  const hasOnlyFailures = dialog()?.matches(":has(li):not(:has([data-pending]))");
  if (hasOnlyFailures) dialog().classList.remove("waiting");
}

on("click", "#wait", () => {
  dialog().classList.add("waiting");
  dialog().querySelector(".row > .end").focus();
});

// The server decides again, and asks again if a file has failed meanwhile.
on("htmx:afterSettle", "#unread", () => {
  if (!dialog()?.matches(".waiting") || dialog().querySelector("[data-pending]")) return;
  dialog().classList.remove("waiting");
  goOn();
});
