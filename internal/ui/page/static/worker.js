// The service worker, which is there for navigation preload: the browser then asks for each
// page itself, with one more header, whose value session.js sets to the browser's key.
// Nothing is cached. No post gets the key here, since another site may have made it.
"use strict";

addEventListener("install", () => skipWaiting());
addEventListener("fetch", event => {
  if (event.request.mode !== "navigate" || event.request.method !== "GET") return;
  event.respondWith(event.preloadResponse.then(response => response ?? fetch(event.request)));
});
