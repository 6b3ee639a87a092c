// The review page: keeps the selection whole, has the server judge it as it changes,
// and notices drafts that change. The server enforces all of it without this script.
"use strict";

const review = document.getElementById("review");
if (review) {
  const boxes = [...review.querySelectorAll("[data-needs]")];
  const all = document.getElementById("choose-all");
  const publish = document.getElementById("publish");
  const field = name => review.querySelector(`[name=${name}]`);

  const needs = new Map(boxes.map(box => [box, []]));
  const neededBy = new Map(boxes.map(box => [box, []]));
  for (const box of boxes) {
    for (const id of box.dataset.needs.split(" ").filter(Boolean)) {
      const needed = document.getElementById("choose-" + id);
      needs.get(box).push(needed);
      neededBy.get(needed).push(box);
    }
  }
  const reached = (start, links) => {
    const found = new Set([start]);
    for (const box of found) links.get(box).forEach(other => found.add(other));
    return [...found];
  };
  // Ticking an unread draft acknowledges it, so only the person may do that.
  const isUnread = box => box.name.startsWith("read.") && !box.checked;

  const showSelection = () => {
    const chosen = boxes.filter(box => box.checked).length;
    all.checked = chosen > 0 && boxes.every(box => box.checked || reached(box, needs).some(isUnread));
    all.indeterminate = chosen > 0 && !all.checked;
    if (publish) {
      publish.textContent = `Publish ${chosen} draft${chosen === 1 ? "" : "s"}`;
      publish.disabled = chosen === 0 || review.querySelector("#outdated, #new-risks") !== null;
    }
  };

  const evidence = document.getElementById("evidence");
  let [evidenceOf, fetching] = [null, null];
  // Fills in what the ticked drafts would have done, which can take the server some seconds.
  const showEvidence = async () => {
    const address = document.getElementById("evidence-address").value;
    if (evidenceOf === field("ticked").value) return;
    evidenceOf = field("ticked").value;
    fetching?.abort();
    const body = evidence.querySelector(".card-body");
    body.innerHTML = `<p class="muted">${address ? "Replaying the last 30 days…" : "None of them changes a flow, a rule or anyone's access."}</p>`;
    if (!address) return;
    evidence.hidden = false;
    const { signal } = (fetching = new AbortController());
    const response = await fetch(address + "&alone", { redirect: "manual", signal }).catch(() => null);
    const html = response?.ok && (await response.text().catch(() => ""));
    if (signal.aborted) return;
    body.innerHTML = html || `<p>The replay did not finish. <a>Try it again</a></p>`; // rendered and escaped by the server
    if (!html) body.querySelector("a").href = address;
  };

  let leaving = false;
  let [sending, again] = [false, false];
  // Sends the ticks, one request at a time, and shows the checks and risks that come back.
  const judge = async () => {
    if (leaving || (again = sending)) return;
    sending = true;
    review.ariaBusy = "true";
    const body = new URLSearchParams(new FormData(review));
    body.delete("_form"); // this is no press of a button, to be acted on once
    const response = await fetch("/console/review/ticks", { method: "POST", body, redirect: "manual" }).catch(() => null);
    const answer = document.createElement("template");
    answer.innerHTML = response?.ok ? await response.text().catch(() => "") : ""; // rendered and escaped by the server
    const parts = leaving ? [] : [...answer.content.children];
    for (const part of parts) {
      const shown = document.getElementById(part.id);
      if (shown.innerHTML !== part.innerHTML) shown.innerHTML = part.innerHTML;
    }
    sending = false;
    if (again) return judge();
    review.ariaBusy = "false";
    review.classList.toggle("unjudged", parts.length === 0 && !leaving);
    if (parts.length === 0) return;
    const ticked = new Set(field("ticked").value.split(" "));
    boxes.forEach(box => (box.checked = ticked.has(box.value)));
    showSelection();
    showEvidence();
  };

  // Ticking a draft pulls in what it needs; unticking one drops what needs it.
  review.addEventListener("change", ({ target }) => {
    if (target === all) {
      const free = boxes.filter(box => !reached(box, needs).some(isUnread));
      boxes.forEach(box => (box.checked = all.checked && free.includes(box)));
    } else if (needs.has(target)) {
      const others = reached(target, target.checked ? needs : neededBy).filter(box => !isUnread(box));
      others.forEach(box => (box.checked = target.checked));
    } else {
      return;
    }
    showSelection();
    judge();
  });
  // Enter in the search for a record asks for the dry run.
  review.addEventListener("keydown", event => {
    if (event.key === "Enter" && event.target.type === "search") event.target.closest(".trial")?.querySelector("button").click();
  });
  all.parentElement.hidden = false;
  document.getElementById("recheck").hidden = true;
  showSelection();
  showEvidence();

  const watch = async () => {
    if (document.hidden || leaving) return;
    const response = await fetch("/console/review/state", { redirect: "manual" }).catch(() => null);
    const moved = response?.ok && (await response.text()) !== field("state").value;
    if (moved || review.classList.contains("unjudged")) judge();
  };
  setInterval(watch, 5000);
  document.addEventListener("visibilitychange", watch);

  review.addEventListener("submit", () => (leaving = true));
  addEventListener("pageshow", ({ persisted }) => {
    leaving = false;
    const cameBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
    if (cameBack || persisted) judge();
  });
}
