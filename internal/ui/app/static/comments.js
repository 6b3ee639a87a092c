// Suggests people while a mention is typed. A mention that is typed in full works without this script.
"use strict";
for (const box of document.querySelectorAll("[data-mentions]")) {
  const list = document.getElementById("mentions");
  let latest = 0;
  const offer = buttons => {
    list.replaceChildren(...buttons);
    list.hidden = !buttons.length;
  };
  box.addEventListener("input", async () => {
    const turn = ++latest, end = box.selectionStart;
    const typed = box.value.slice(0, end).match(/(?:^|[\s(])@(\S{0,40}|\S{1,40} \S{1,40})$/)?.[1];
    if (typed === undefined) return offer([]);
    const response = await fetch(`${box.dataset.mentions}?${new URLSearchParams({ typed })}`).catch(() => null);
    const people = response?.ok ? await response.json().catch(() => []) : [];
    if (turn !== latest) return;
    offer(people.map(({ name, email, mention }) => {
      const button = Object.assign(document.createElement("button"), { type: "button", className: "button small", textContent: name === mention ? name : `${name} ${email}`.trim() });
      button.addEventListener("click", () => {
        box.setRangeText(`${mention} `, end - typed.length, end, "end");
        box.focus();
        box.dispatchEvent(new Event("input", { bubbles: true }));
      });
      return button;
    }));
  });
  box.addEventListener("keydown", event => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) box.form.requestSubmit();
    if (event.key === "Escape") offer([]);
  });
}
