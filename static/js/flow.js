// The dialog for a flow's steps. The server draws it again whenever its shape changes.
import { on } from "./site.js";

let lastTemplateField;
let stale = false;
let pressing = false;

const form = () => document.getElementById("flow-form");

on("focusin", "[data-template]", (field) => (lastTemplateField = field));

on("click", "[data-insert]", (button) => {
  const step = button.closest(".flow-step");
  const field = step.contains(lastTemplateField)
    ? lastTemplateField
    : step.querySelector("[data-template]");
  field?.setRangeText(button.value, field.selectionStart, field.selectionEnd, "end");
  field?.focus();
});

// A redraw waits until the person is neither typing nor clicking, as it would lose either.
on("change", "[data-redraw]", (field) => {
  stale = true;
  if (field.matches("select")) redraw();
});
on("pointerdown", "#flow-form", () => (pressing = true));
on("click", "#flow-form", () => (pressing = false));
on("focusout", "#flow-form", (_element, { relatedTarget }) => {
  if (!pressing && !relatedTarget?.matches("input, textarea, select, button")) redraw();
});
on("htmx:beforeSend", "#flow-form", () => (stale = false));

function redraw() {
  if (stale && form()) htmx.trigger(form(), "redraw");
}

// Until the form is drawn again, the lists that offer a step or an option follow its name as typed.
on("input", "#flow-form [name$=-name]", (input) => {
  if (input.name.endsWith("option-name")) showOptionName(input);
  else showStepName(input);
});

function showOptionName(input) {
  const step = input.closest(".flow-step");
  const index = [...step.querySelectorAll("[name$=option-name]")].indexOf(input);
  for (const list of step.querySelectorAll("[name$=-default]")) {
    list.options[index].text = input.value;
  }
}

function showStepName(input) {
  const index = [...form().querySelectorAll(".flow-step > .row [name$=-name]")].indexOf(input);
  const lists = "[name$=-to], [name$=-then], [name$=-next], [name$=-on_failure]";
  // Each list starts with an empty choice.
  for (const list of form().querySelectorAll(lists)) list.options[index + 1].text = input.value;
}
