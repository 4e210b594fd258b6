"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// A large report keeps its tables compressed. Where there are none such, `start` runs at once.
async function whenUnpacked(start) {
  for (const packed of all("template.packed")) {
    try {
      const bytes = Uint8Array.from(atob(packed.content.textContent), (letter) => letter.charCodeAt(0));
      const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
      packed.outerHTML = await new Response(stream).text();
    } catch {
      packed.outerHTML = '<p class="notice bad">This browser cannot unpack the tables. Use a newer one, or a filter.';
      return;
    }
  }
  start();
  document.body.dataset.ready = "";
}
