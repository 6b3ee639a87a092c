// The review page: keeps the selection whole, and notices drafts that change.
// The server enforces both without it.
"use strict";

const review = document.getElementById("review");
if (review) {
  const boxes = [...review.querySelectorAll("[name=item]")];
  const all = document.getElementById("choose-all");
  const publish = document.getElementById("publish");
  const banner = document.getElementById("changed-meanwhile");

  const needs = new Map(boxes.map(box => [box, []]));
  const neededBy = new Map(boxes.map(box => [box, []]));
  for (const box of boxes) {
    for (const id of box.dataset.needs.split(" ").filter(Boolean)) {
      const needed = document.getElementById("choose-" + id);
      needs.get(box).push(needed);
      neededBy.get(needed).push(box);
    }
  }

  const showSelection = () => {
    const chosen = boxes.filter(box => box.checked).length;
    all.checked = chosen === boxes.length;
    all.indeterminate = chosen > 0 && !all.checked;
    if (publish) {
      publish.textContent = `Publish ${chosen} draft${chosen === 1 ? "" : "s"}`;
      publish.disabled = chosen === 0 || !banner.hidden;
    }
  };

  // Ticking a draft pulls in what it needs; unticking one drops what needs it.
  review.addEventListener("change", ({ target }) => {
    if (target === all) {
      boxes.forEach(box => (box.checked = all.checked));
    } else if (needs.has(target)) {
      const reached = new Set([target]);
      for (const box of reached) {
        box.checked = target.checked;
        (target.checked ? needs : neededBy).get(box).forEach(other => reached.add(other));
      }
    }
    showSelection();
  });
  all.parentElement.hidden = false;
  showSelection();

  let leaving = false;
  review.addEventListener("submit", () => (leaving = true));
  addEventListener("pageshow", () => (leaving = false));

  let shown = "";
  const watch = async () => {
    if (document.hidden || leaving) return;
    const response = await fetch("/console/review/changes", {
      method: "POST",
      body: new URLSearchParams({ seen: review.elements.seen.value }),
      redirect: "manual",
    }).catch(() => null);
    const changes = response?.status === 200 ? await response.text() : shown;
    if (changes === shown || leaving) return;
    banner.firstElementChild.innerHTML = shown = changes; // rendered and escaped by the server
    banner.hidden = document.getElementById("stale-link").hidden = false;
    showSelection();
  };
  setInterval(watch, 5000);
  document.addEventListener("visibilitychange", watch);
}
