import { element } from "./dom.js";

const COPIED_FOR_MS = 2_000;
let copied = { command: null, timer: undefined };

const labelOf = (command) => (command === copied.command ? "Copied" : "Copy");

export function commandLine(command) {
  if (!command) return null;
  const button = { type: "button", "data-copy": command, "aria-label": `Copy ${command}` };
  return element(
    "div",
    { class: "command" },
    element("code", {}, command),
    element("button", button, labelOf(command)),
  );
}

function markCopied(command) {
  clearTimeout(copied.timer);
  copied = { command, timer: command && setTimeout(() => markCopied(null), COPIED_FOR_MS) };
  for (const button of document.querySelectorAll("[data-copy]")) button.textContent = labelOf(button.dataset.copy);
}

export async function copy(button) {
  // Without HTTPS or loopback there is no clipboard to write to, and the command is left selected.
  getSelection().selectAllChildren(button.previousSibling);
  const command = button.dataset.copy;
  await navigator.clipboard?.writeText(command).then(
    () => markCopied(command),
    () => {},
  );
}
