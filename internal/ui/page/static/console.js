// Conveniences only: every page works without this script.
"use strict";

const each = (selector, use) => document.querySelectorAll(selector).forEach(use);

// As the server writes dates and times, but in the reader's zone.
const localTime = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
const showLocalTimes = within => within.querySelectorAll("time[datetime$=Z]:not([title])").forEach(time => {
  time.title = time.textContent;
  time.textContent = localTime.format(new Date(time.dateTime));
});
showLocalTimes(document);

// After Back or a reload, the form may have been sent already.
each("form[data-sends-itself]", form => performance.getEntriesByType("navigation")[0]?.type === "navigate" && form.requestSubmit());

each("[data-copy]", button => {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
});

// A box for JSON gets line numbers, by which its problems are located.
each("textarea[wrap=off]", box => {
  const frame = Object.assign(document.createElement("span"), { className: "numbered" });
  const numbers = Object.assign(document.createElement("pre"), { ariaHidden: "true" });
  box.replaceWith(frame);
  frame.append(numbers, box);
  const follow = () => (numbers.scrollTop = box.scrollTop);
  const count = () => {
    numbers.textContent = box.value.split("\n").map((_, i) => i + 1).join("\n") + "\n\n\n"; // room for the box's scroll bar
    follow();
  };
  box.addEventListener("input", count);
  box.addEventListener("scroll", follow);
  count();
});

// Escape closes a panel. The focus goes back to its button, or it would be lost with the panel.
addEventListener("keydown", event => event.key === "Escape" && each(".popover[open]", panel => {
  if (panel.contains(document.activeElement)) panel.querySelector("summary").focus();
  panel.open = false;
}));

// On a phone the navigation is a strip, in which the current entry may be out of sight.
each("nav [aria-current]", link => {
  link.parentElement.scrollLeft = link.offsetLeft - link.parentElement.offsetLeft - 48;
});

// Opening an item tells the person's agents about it. That is a post, as no GET changes anything.
each("[data-opened]", item => fetch(item.dataset.opened, { method: "POST" }).catch(() => {}));

// While a form waits for a change that works through many records, it shows how far that has come.
each("[data-progress]", label => {
  let timer;
  const show = async () => {
    const response = await fetch(label.dataset.progress, { redirect: "manual" }).catch(() => null);
    const percent = response?.ok ? await response.text().catch(() => "") : "";
    label.hidden = percent === "";
    label.querySelector("progress").value = Number(percent);
  };
  label.closest("form").addEventListener("submit", () => (timer ??= setInterval(show, 700)));
});
