/* Uploads the files that are chosen or dropped, a few at a time, each with its progress. */
"use strict";
(() => {
  const AT_ONCE = 3;
  const KEPT = 8; // lines of finished uploads; those of refused ones all stay
  const form = document.getElementById("sl-upload");
  if (!form) return;
  const picker = form.querySelector("input[type=file]");
  const lines = document.getElementById("sl-uploads");
  const total = document.getElementById("sl-uploaded");
  const words = form.dataset;
  const line = [];
  const counts = { all: 0, done: 0, refused: 0 };
  let sending = 0;

  function add(files) {
    const fields = new FormData(form);
    fields.delete("file");
    for (const file of files) line.push({ file, fields });
    counts.all += files.length;
    advance();
  }

  function advance() {
    const summary = counts.refused ? words.totalRefused : words.total;
    total.textContent = summary.replace(/\{(\w+)\}/g, (_, name) => counts[name]);
    while (sending < AT_ONCE && line.length) upload(line.shift());
    if (!sending) sluice.refreshAll();
  }

  async function upload({ file, fields }) {
    sending += 1;
    const item = document.getElementById("sl-upload-line").content.firstElementChild.cloneNode(true);
    const bar = item.querySelector("progress");
    item.querySelector("bdi").textContent = bar.ariaLabel = file.name;
    lines.prepend(item);
    const answer = await send(file, fields, bar);
    bar.remove();
    item.querySelector("p").textContent = answer.message;
    item.querySelector("p").classList.toggle("sl-bad", !answer.ok);
    item.classList.toggle("sl-sent", answer.ok);
    lines.querySelectorAll(".sl-sent")[KEPT]?.remove();
    counts[answer.ok ? "done" : "refused"] += 1;
    sending -= 1;
    advance();
  }

  function send(file, fields, bar) {
    if (file.size > Number(words.maxBytes)) return { ok: false, message: words.tooLarge };
    const body = new FormData();
    for (const [name, value] of fields) body.append(name, value);
    body.append("file", file);
    // Unlike fetch, XMLHttpRequest tells how much has been sent.
    const request = new XMLHttpRequest();
    request.open("POST", form.getAttribute("action"));
    request.responseType = "json";
    for (const header of Object.entries(sluice.headers)) request.setRequestHeader(...header);
    request.upload.onprogress = (event) => (bar.value = event.loaded / (event.total || 1));
    return new Promise((resolve) => {
      request.onloadend = () => {
        const excuse = request.status === 413 ? words.tooLarge : words.failed;
        const message = request.response?.message;
        resolve({ ok: request.status === 200 && Boolean(message), message: message || excuse });
      };
      request.send(body);
    });
  }

  /* The files in what was dropped, through folders, whose hidden files are left out. */
  async function filesOf(entry) {
    if (entry.isFile) return [await new Promise((...settle) => entry.file(...settle))];
    const reader = entry.createReader();
    const files = [];
    let batch;
    while ((batch = await new Promise((...settle) => reader.readEntries(...settle))).length) {
      for (const inner of batch) if (!inner.name.startsWith(".")) files.push(await filesOf(inner));
    }
    return files.flat();
  }

  picker.addEventListener("change", () => {
    add([...picker.files]);
    picker.value = "";
  });

  // The whole window takes a drop: a near miss would otherwise open the file in place of the page.
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.add("sl-dropping");
  });
  addEventListener("dragleave", () => form.classList.remove("sl-dropping"));
  addEventListener("drop", async (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.remove("sl-dropping");
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const found = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? filesOf(entry) : [item.getAsFile()];
    });
    add((await Promise.all(found)).flat());
  });

  addEventListener("beforeunload", (event) => {
    if (sending) event.preventDefault();
  });
})();
