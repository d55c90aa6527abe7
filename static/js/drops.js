// The ways in which files reach the editor. All but those for the Preview chat become knowledge.
import { pastedFiles } from "./attach.js";
import { on } from "./site.js";
import { upload } from "./uploads.js";

const drop = document.getElementById("drop");

on("change", "#drop input, #learn", (input) => {
  upload([...input.files]);
  input.value = "";
});

on("paste", ".creating textarea", (_field, event) => {
  const files = pastedFiles(event);
  if (!files.length) return;
  event.preventDefault();
  upload(files);
});

function setPicture(files) {
  const input = document.querySelector("#picture input");
  input.files = files;
  htmx.trigger(input, "change");
}

// On the window, so that any part of the page that takes files itself has had its turn.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    const { dataTransfer, target } = event;
    if (!dataTransfer.types.includes("Files")) return;
    const creating = target.closest?.("#chat.creating");
    const isTaken = (event.defaultPrevented && !target.closest?.("#chat:not(:has(#attach))")) ||
      target.matches?.("input[type=file]:not(.visually-hidden)");
    const isOver = type === "dragover" && !isTaken;
    drop.classList.toggle("dragover", isOver);
    document.querySelector("#chat.creating")?.classList.toggle("dragover", isOver && !!creating);
    if (isTaken) return;
    // Otherwise the browser would leave the page for the file.
    event.preventDefault();
    if (type !== "drop") return;
    const { files } = dataTransfer;
    const isPicture = files.length === 1 && files[0].type.startsWith("image/");
    if (isPicture && target.closest?.("#picture")) return setPicture(files);
    upload([...files]);
    if (!creating) document.getElementById("uploads").scrollIntoView({ block: "nearest" });
  });
}
