// Conveniences only: every page of the console works without this script.
"use strict";

function post(url, form, more = {}) {
  const body = new URLSearchParams([...new FormData(form), ...Object.entries(more)]);
  // With keepalive a request outlives its page, but may hold only 64 kB.
  return fetch(url, { method: "POST", body, redirect: "manual", keepalive: `${body}`.length < 30000 });
}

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
  form.addEventListener("submit", () => (status.textContent = `Reading ${input.files[0]?.name ?? hint}…`));
  addEventListener("pageshow", (event) => event.persisted && (status.textContent = hint));
}

// The server takes a token for one submission, so a page that is shown again needs another.
function renewOnReturn(token) {
  addEventListener("pageshow", () => (token.value = crypto.getRandomValues(new Uint32Array(2)).join()));
}

function keepDraft(form) {
  const summary = form.querySelector("[data-left-out]");
  let saved = Promise.resolve();
  let waiting = 0;

  function summarise() {
    const ticked = [...form.querySelectorAll("[data-column]:checked")].map((box) => box.dataset.column);
    const names = [...ticked, ...JSON.parse(summary.dataset.leftOut)];
    const more = names.slice(8).length + Number(summary.dataset.more);
    const others = more ? ` and ${more.toLocaleString("en")} more` : "";
    summary.textContent = names.length ? `Left out: ${names.slice(0, 8).join(", ")}${others}.` : "";
  }

  // One save at a time, so that an earlier one cannot overtake a later.
  function save() {
    if (waiting++) return;
    saved = (async () => {
      for (let sent = 0; sent !== waiting; ) {
        sent = waiting;
        await post(form.action, form, { go: "save" }).catch(() => {});
      }
      waiting = 0;
    })();
  }

  form.addEventListener("input", () => (summarise(), save()));
  addEventListener("pagehide", () => waiting > 1 && post(form.action, form, { go: "save" }));
  form.addEventListener("submit", (event) => {
    if (!waiting) return;
    event.preventDefault();
    // A form ignores a new submission while it is still announcing this one.
    saved.then(() => setTimeout(() => form.requestSubmit(event.submitter)));
  });
  // A page from the browser's memory lacks what was chosen on later ones.
  addEventListener("pageshow", (event) => event.persisted && location.replace(form.action + location.search));
}

function hideForOtherNames(note) {
  const input = note.closest("form").elements.model;
  input?.addEventListener("input", () => (note.hidden = input.value !== note.dataset.name));
}

function pressOnEnter(card) {
  card.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.target.matches("input")) return;
    event.preventDefault();
    document.getElementById(card.dataset.enter).click();
  });
}

async function watchJob(card) {
  const doing = card.querySelector("h2");
  let leaving = false;
  card.addEventListener("submit", () => (leaving = true));
  while (!leaving) {
    try {
      // The server holds each answer back for a moment, unless the job ends.
      const reply = await fetch(card.dataset.watch, { redirect: "manual" });
      if (reply.status >= 500 || reply.status === 429) throw new Error(reply.statusText);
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

// Back then asks for the form anew and fills it in, and never for the row to be sent again.
function rememberRow(form) {
  for (const [name, value] of history.state ?? []) form.elements[name].value = value;
  const remember = () => history.replaceState([...new FormData(form)], "", location.href);
  form.addEventListener("change", remember);
  remember();
}

function followRow(form) {
  const line = document.getElementById("curl");
  const button = document.getElementById("copy");
  if (!line) return;
  let latest = Promise.resolve(line.textContent);
  let pause = null;

  function refresh() {
    clearTimeout(pause);
    pause = null;
    const asked = post(form.dataset.curl, form)
      .then((reply) => (reply.ok ? reply.text() : Promise.reject()))
      .catch(() => "# The server did not answer. Press Predict.");
    latest = asked;
    asked.then((text) => asked === latest && (line.textContent = text));
  }

  function changed() {
    document.querySelector("[data-if-changed]")?.removeAttribute("hidden");
    clearTimeout(pause);
    pause = setTimeout(refresh, 300);
  }

  const isEdited = (control) =>
    control.options
      ? control.selectedIndex !== Math.max(0, [...control.options].findIndex((each) => each.defaultSelected))
      : control.value !== control.defaultValue;

  form.addEventListener("input", changed);
  // After Back, the form holds what was typed later than this page was made.
  addEventListener("pageshow", () =>
    setTimeout(() => [...form.querySelectorAll("input, select, textarea")].some(isEdited) && changed()),
  );
  button.addEventListener("click", async () => {
    if (pause) refresh();
    const text = await latest;
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // Browsers lend the clipboard only to https and to loopback.
      getSelection().selectAllChildren(line);
      button.textContent = "Selected: now copy it";
    }
    setTimeout(() => (button.textContent = "Copy"), 2500);
  });
}

function moveThreshold(form) {
  const cuts = JSON.parse(form.dataset.cuts);
  const slider = form.elements.cut;
  const charts = [...form.querySelectorAll(".draggable")];

  function show() {
    const cut = cuts[slider.value];
    form.querySelectorAll("[data-figure]").forEach((node) => (node.textContent = cut[node.dataset.figure]));
    slider.setAttribute("aria-valuetext", `${cut.missed} missed, ${cut.false_alarms} false alarms`);
    for (const chart of charts) {
      const { x, y } = chart.querySelector(".curve").points[slider.value];
      chart.querySelector(".handle").setAttribute("cx", x);
      chart.querySelector(".handle").setAttribute("cy", y);
    }
  }

  function drag(event) {
    const curve = event.currentTarget.querySelector(".curve");
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(curve.getScreenCTM().inverse());
    const distances = [...curve.points].map(({ x, y }) => Math.hypot(x - at.x, y - at.y));
    slider.value = distances.indexOf(Math.min(...distances));
    show();
  }

  slider.addEventListener("input", show);
  addEventListener("pageshow", show);
  for (const chart of charts) {
    chart.addEventListener("pointerdown", (event) => (chart.setPointerCapture(event.pointerId), drag(event)));
    chart.addEventListener("pointermove", (event) => chart.hasPointerCapture(event.pointerId) && drag(event));
  }
}

function showReference(node) {
  const dark = matchMedia("(prefers-color-scheme: dark)").matches;
  document.documentElement.classList.toggle("dark-mode", dark);
  SwaggerUIBundle({ url: node.dataset.openapi, domNode: node, deepLinking: true });
}

document.querySelectorAll("[data-upload]").forEach(uploadByDropping);
document.querySelectorAll("[name=once]").forEach(renewOnReturn);
document.querySelectorAll("[data-draft]").forEach(keepDraft);
document.querySelectorAll("[data-name]").forEach(hideForOtherNames);
document.querySelectorAll("[data-enter]").forEach(pressOnEnter);
document.querySelectorAll("[data-watch]").forEach(watchJob);
document.querySelectorAll("[data-curl]").forEach(rememberRow);
document.querySelectorAll("[data-curl]").forEach(followRow);
document.querySelectorAll("[data-cuts]").forEach(moveThreshold);
document.querySelectorAll("[data-openapi]").forEach(showReference);
