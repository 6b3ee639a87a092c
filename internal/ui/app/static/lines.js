// Adds lines to a form without asking the server, and moves between them with Enter.
"use strict";
// This comes before the deferred scripts, so that forms.js finds the added lines when it restores what was typed.
document.addEventListener("readystatechange", () => {
  for (const card of document.querySelectorAll(".lines:has(template)")) {
    const pattern = card.querySelector("template"), { lines } = card.dataset;
    const patternName = pattern.content.firstElementChild.dataset.line, first = Number(patternName.split("~")[1]);
    let added = 0;
    const add = () => {
      pattern.insertAdjacentHTML("beforebegin", pattern.innerHTML.replaceAll(patternName, `${lines}.~${first + added++}`));
      history.replaceState({ ...history.state, [lines]: added }, "");
      return pattern.previousElementSibling;
    };
    for (let earlier = history.state?.[lines] ?? 0; added < earlier;) add();

    // There is always an empty line to type into.
    card.addEventListener("input", ({ target }) => target.closest("tbody") === pattern.previousElementSibling && add());
    card.querySelector("tfoot button").addEventListener("click", event => {
      event.preventDefault();
      add().querySelector("input:not([type=hidden]), select, textarea")?.focus();
    });
  }

  // Enter goes down a column and Shift+Enter up, where Enter would otherwise save a half-entered record.
  for (const card of document.querySelectorAll(".lines")) {
    card.addEventListener("keypress", event => {
      if (event.key !== "Enter" || !event.target.matches("input, select") || event.target.closest(".finder")) return;
      event.preventDefault();
      const rows = [...card.querySelectorAll("tbody")], next = rows[rows.indexOf(event.target.closest("tbody")) + (event.shiftKey ? -1 : 1)];
      const control = next?.rows[0].cells[event.target.closest("td").cellIndex].querySelector("input:not([type=hidden]), select, textarea");
      control?.focus();
      control?.select?.();
    });
  }
}, { once: true });
