// Conveniences only: every page of the console works without this script.
"use strict";

function uploadByDropping(form) {
  const zone = form.querySelector(".drop");
  const input = zone.querySelector("input");
  const status = zone.querySelector("[role=status]");
  const hint = status.textContent;

  function chosen() {
    const [file] = input.files;
    const tooLarge = file?.size > input.dataset.limit;
    input.setCustomValidity(tooLarge ? "This file is larger than the server accepts." : "");
    status.textContent = tooLarge ? `${file.name} is too large. ${hint}.` : (file?.name ?? hint);
    if (file && form.dataset.upload === "at-once") form.requestSubmit();
  }

  input.addEventListener("change", chosen);
  // On the whole page, or a near miss would make the browser open the file.
  addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  addEventListener("dragleave", () => zone.classList.remove("over"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    if (!event.dataTransfer.files.length) return;
    const first = new DataTransfer();
    first.items.add(event.dataTransfer.files[0]);
    input.files = first.files;
    chosen();
  });
  form.addEventListener("submit", () => (status.textContent = `Reading ${input.files[0].name}…`));
  addEventListener("pageshow", (event) => event.persisted && (status.textContent = hint));
}

async function watchJob(card) {
  const doing = card.querySelector("h2");
  let leaving = false;
  card.addEventListener("submit", () => (leaving = true));
  while (!leaving) {
    try {
      // The server holds each answer back for a moment, unless the job ends.
      const reply = await fetch(card.dataset.watch, { redirect: "manual" });
      if (reply.status >= 500) throw new Error(reply.statusText);
      const job = reply.ok ? await reply.json() : {};
      if (job.status !== card.dataset.status) return leaving || location.reload();
      doing.textContent = job.progress.message;
      card.querySelector("progress").value = job.progress.fraction;
      card.querySelector(".percent").textContent = `${Math.floor(100 * job.progress.fraction)}%`;
      card.querySelector(".time-left").textContent = job.time_left;
    } catch {
      doing.textContent = "Waiting for the server…";
      await new Promise((resume) => setTimeout(resume, 2000));
    }
  }
}

function copyOnClick(button) {
  const source = document.getElementById(button.dataset.copy);
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      // Browsers lend the clipboard only to https and to loopback.
      getSelection().selectAllChildren(source);
      button.textContent = "Selected: now copy it";
    }
    setTimeout(() => (button.textContent = "Copy"), 2500);
  });
}

function showReference(node) {
  const dark = matchMedia("(prefers-color-scheme: dark)").matches;
  document.documentElement.classList.toggle("dark-mode", dark);
  SwaggerUIBundle({ url: node.dataset.openapi, domNode: node, deepLinking: true });
}

document.querySelectorAll("[data-upload]").forEach(uploadByDropping);
document.querySelectorAll("[data-watch]").forEach(watchJob);
document.querySelectorAll("[data-copy]").forEach(copyOnClick);
document.querySelectorAll("[data-openapi]").forEach(showReference);
