// The dialog for a flow's steps. The server draws it again whenever its shape changes.
import { on } from "./site.js";

let typing;
let stale = false;
let pressing = false;

const form = () => document.getElementById("flow-form");

on("focusin", "[data-template]", (field) => (typing = field));

on("click", "[data-insert]", (button) => {
  const step = button.closest(".flow-step");
  const field = step.contains(typing) ? typing : step.querySelector("[data-template]");
  field?.setRangeText(button.value, field.selectionStart, field.selectionEnd, "end");
  field?.focus();
});

// Drawing it again would lose what is being typed, or a click that is on its way.
on("change", "[data-redraw]", (field) => {
  stale = true;
  if (field.matches("select")) redraw();
});
on("pointerdown", "#flow-form", () => (pressing = true));
on("click", "#flow-form", () => (pressing = false));
on("focusout", "#flow-form", (element, { relatedTarget }) => {
  if (!pressing && !relatedTarget?.matches("input, textarea, select, button")) redraw();
});
on("htmx:beforeSend", "#flow-form", () => (stale = false));

function redraw() {
  if (stale && form()) htmx.trigger(form(), "redraw");
}

// Meanwhile, the lists of steps and options follow a name as it is typed.
on("input", "#flow-form [name$=-name]", (input) => {
  const isOption = input.name.endsWith("option-name");
  const lists = isOption ? input.closest(".flow-step").querySelectorAll("[name$=-default]") : form().querySelectorAll("[name$=-to], [name$=-then], [name$=-next], [name$=-on_failure]");
  const peers = [...(isOption ? input.closest(".flow-step").querySelectorAll("[name$=option-name]") : form().querySelectorAll(".flow-step > .row [name$=-name]"))];
  for (const list of lists) list.options[peers.indexOf(input) + (isOption ? 0 : 1)].text = input.value;
});
