// Studio's panel (see app/studio). The form writes a task file, and the server
// alone judges it.

const panel = document.getElementById("studio");
const form = panel.querySelector("form");
const field = form.elements;
const part = (name) => document.getElementById(`studio-${name}`);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const smallButton = (text, onclick, more) => element("button", { type: "button", className: "small", onclick, ...more }, text);
const say = (tone, ...content) => part("news").replaceChildren(element("p", { className: `flash ${tone}` }, ...content));
const split = (text, separator) => text.split(separator).map((word) => word.trim()).filter(Boolean);

// call never throws: what goes wrong comes back as the API's own errors do.
async function call(path, body) {
  try {
    return await (await fetch(path, body === undefined ? {} : { method: "POST", body })).json();
  } catch {
    return { ok: false, error: "The server did not answer. Try again." };
  }
}

// The picker.

const gitHubName = /^\w[\w-]*\/[\w.-]+$/;
let searches = 0, branchesOf, typing;

// search offers repositories for the last name in the field, and returns the recent choices.
async function search() {
  const [, earlier, name] = field.repos.value.match(/^(.*,\s*)?(.*)$/);
  const turn = ++searches;
  const { repos = [], recent = [], error } = await call(`/api/github/repos?${new URLSearchParams({ name })}`);
  if (turn !== searches) return recent;
  if (error) say("warn", `The repositories could not be listed. ${error}`);
  part("repos").replaceChildren(...repos.map((repo) => element("option", { value: (earlier ?? "") + repo.full_name })));
  offerBranches(repos.find((repo) => repo.full_name.toLowerCase() === field.repos.value.trim().toLowerCase()));
  return recent;
}

async function offerBranches(repo) {
  if (repo?.id === branchesOf) return;
  branchesOf = repo?.id;
  part("branches").replaceChildren();
  if (!repo) return;
  const { branches = [] } = await call(`/api/github/repos/${repo.id}/branches`);
  if (repo.id === branchesOf) part("branches").replaceChildren(...branches.map((value) => element("option", { value })));
}

function choose(choice) {
  field.repos.value = choice.repository;
  field.baseBranch.value = choice.branch ?? "";
  field.targetSubdir.value = choice.directory ?? "";
  field.reviewers.value = choice.reviewers?.join(", ") ?? "";
  field.agentHarness.value = choice.agent ?? "";
  search();
}

async function loadRecent() {
  const recent = await search();
  part("recent").replaceChildren(...recent.map((choice) => smallButton(choice.repository, () => choose(choice))));
  // A branch is for one piece of work, so it comes back only when asked for.
  if (recent.length && !field.repos.value && document.activeElement !== field.repos) choose({ ...recent[0], branch: "" });
}

field.repos.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(search, 150);
});

// The library.

let library = [];

async function loadLibrary() {
  const select = field.libraryTaskName;
  ({ tasks: library = library } = await call("/api/library"));
  const chosen = select.value;
  select.replaceChildren(select.options[0], ...library.map((task) => element("option", { value: task.name }, task.displayName || task.name)));
  select.value = chosen;
  describeTask();
}

function describeTask() {
  const task = library.find(({ name }) => name === field.libraryTaskName.value);
  const onBranch = Boolean(task?.requiresNonDefaultBranch || task?.type === "review");
  part("about").textContent = task ? `${task.description} ${onBranch ? "Name the branch that it is to work on." : ""}` : "";
  field.baseBranch.required = onBranch;
  field.prompt.required = !task;
  field.prompt.placeholder = task ? "Anything to add? This is optional." : "What should the agent do?";
}

field.libraryTaskName.addEventListener("change", describeTask);

// Screenshots. They are drawn on a canvas, since the content security policy
// allows no image from a blob.

const tray = part("images");
const images = new Map(); // by their item in the tray
let attaching = Promise.resolve();

async function attach(file) {
  const { most, largest } = tray.dataset;
  if (images.size >= most) return say("bad", `A task takes at most ${most} images.`);
  if (file.size > largest) return say("bad", `${file.name} is larger than ${largest >> 20} MiB.`);
  const picture = field.files.accept.split(",").includes(file.type) && (await createImageBitmap(file, { resizeWidth: 224 }).catch(() => null));
  if (!picture) return say("bad", `${file.name} is not a PNG, JPEG, GIF or WebP image.`);
  const canvas = element("canvas", { width: picture.width, height: picture.height, role: "img", ariaLabel: file.name, title: file.name });
  canvas.getContext("2d").drawImage(picture, 0, 0);
  const reader = new FileReader();
  await new Promise((onloadend) => Object.assign(reader, { onloadend }).readAsDataURL(file));
  const remove = () => {
    detach(item);
    field.attach.focus();
  };
  const item = element("li", {}, canvas, smallButton("×", remove, { ariaLabel: `Remove ${file.name}` }));
  images.set(item, { name: file.name, dataBase64: reader.result });
  tray.append(item);
}

function detach(item) {
  images.delete(item);
  item.remove();
}

function attachAll(files) {
  for (const file of files) attaching = attaching.then(() => attach(file));
}

field.attach.addEventListener("click", () => field.files.click());
field.files.addEventListener("change", () => {
  attachAll(field.files.files);
  field.files.value = "";
});
form.addEventListener("paste", (event) => attachAll(event.clipboardData.files));
form.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
form.addEventListener("drop", (event) => {
  if (event.dataTransfer.files.length) event.preventDefault();
  attachAll(event.dataTransfer.files);
});

// The task, and its raw form.

function fromFields() {
  const task = { repos: split(field.repos.value, ",").map((repo) => (gitHubName.test(repo) ? `${panel.dataset.github}/${repo}` : repo)) };
  for (const key of ["baseBranch", "targetSubdir", "agentHarness", "libraryTaskName"]) {
    if (field[key].value.trim()) task[key] = field[key].value.trim();
  }
  const reviewers = split(field.reviewers.value, /[\s,]/);
  return JSON.stringify({ ...task, ...(reviewers.length && { reviewers }), prompt: field.prompt.value }, null, 2);
}

const isRaw = () => !field.raw.hidden;
let written; // the JSON that the fields last gave; edits to it last until they change

field.mode.addEventListener("click", () => {
  const raw = !isRaw();
  if (raw && written !== fromFields()) field.json.value = written = fromFields();
  field.mode.ariaPressed = raw;
  field.raw.hidden = field.raw.disabled = !raw;
  field.fields.hidden = field.fields.disabled = raw;
});

function withImages(text) {
  if (!images.size) return text;
  try {
    const task = JSON.parse(text);
    return JSON.stringify({ ...task, images: [].concat(task.images ?? [], ...images.values()) });
  } catch {
    return text; // the server names the line
  }
}

async function start(query = "") {
  if (dictation) return say("warn", "Finish dictating first.");
  if (form.ariaBusy === "true" || !form.reportValidity()) return;
  form.ariaBusy = true;
  say("info", "Sending…");
  await attaching;
  const body = new Blob([withImages(isRaw() ? field.json.value : fromFields())], { type: "application/json" });
  // A browser may not show the answer to an upload that the server cuts short.
  const { largest } = form.dataset;
  const answer = body.size > largest
    ? { error: `With its images the task is larger than ${largest >> 20} MiB. Remove one.` }
    : await call(`/api/local-prompt${query}`, body);
  form.ariaBusy = false;
  const link = element("a", { href: `/tasks/${answer.request_id}` }, "Follow it");
  if (answer.duplicate) {
    const again = smallButton("Start another", () => {
      field.start.focus();
      start("?force=1");
    });
    return say("warn", answer.state === "done" ? "The same task was done a short while ago." : "The same task is already under way.", link, again);
  }
  if (!answer.ok) return say("bad", answer.error);
  say("good", answer.joined ? "Added to the task that is at work on this branch." : "The task has started.", link);
  if (!isRaw()) field.prompt.value = field.libraryTaskName.value = "";
  for (const item of images.keys()) detach(item);
  loadRecent();
  loadLibrary();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  start();
});
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  start();
});

// Dictation.

let speech, recorder, dictation;

async function loadSpeech() {
  ({ speech } = await call("/api/speech/status"));
  // Browsers offer a microphone only over HTTPS and on localhost.
  field.dictate.hidden = !(speech?.reachable && navigator.mediaDevices);
}

function showDictation(label, recording = false) {
  field.dictate.lastElementChild.textContent = label;
  field.dictate.classList.toggle("bad", recording);
}

async function record() {
  const microphone = await navigator.mediaDevices.getUserMedia({ audio: true });
  let limit;
  try {
    recorder = new MediaRecorder(microphone);
    return await new Promise((resolve) => {
      recorder.ondataavailable = ({ data }) => resolve(data);
      recorder.start();
      limit = setTimeout(() => recorder.stop(), speech.max_seconds * 1000);
      showDictation("Stop", true);
      say("info", "Listening…");
    });
  } finally {
    clearTimeout(limit);
    for (const track of microphone.getTracks()) track.stop();
  }
}

// pcm returns a recording as the server takes it. Decoding resamples it.
async function pcm(recording) {
  const audio = await new OfflineAudioContext(1, 1, speech.rate).decodeAudioData(await recording.arrayBuffer());
  const samples = audio.getChannelData(0).subarray(0, speech.max_seconds * speech.rate);
  return Int16Array.from(samples, (sample) => Math.max(-1, Math.min(1, sample)) * 0x7fff);
}

async function dictate() {
  const recording = await record();
  showDictation("Writing…");
  const samples = await pcm(recording).catch(() => null); // too short to hold a frame
  const answer = samples ? await call("/api/speech/transcribe", samples) : { ok: true };
  if (!answer.ok) return say("bad", answer.error);
  if (!answer.text) return say("warn", "No words were heard.");
  const box = isRaw() ? field.json : field.prompt;
  const gap = /[^\s"]$/.test(box.value.slice(0, box.selectionStart)) ? " " : "";
  box.setRangeText(gap + (isRaw() ? JSON.stringify(answer.text).slice(1, -1) : answer.text), box.selectionStart, box.selectionEnd, "end");
  part("news").replaceChildren();
  box.focus();
}

field.dictate.addEventListener("click", () => {
  if (recorder?.state === "recording") return recorder.stop();
  dictation ??= dictate()
    .catch((error) => say("bad", `The microphone could not be used: ${error.message}`))
    .finally(() => {
      dictation = null;
      showDictation("Dictate");
    });
});

// The fold. A closed Studio asks the server for nothing, and does not listen.

panel.addEventListener("toggle", () => {
  if (panel.open) for (const load of [loadRecent, loadLibrary, loadSpeech]) load();
  else if (recorder?.state === "recording") recorder.stop();
  localStorage.setItem("studio", panel.open ? "open" : "closed");
});
panel.open = localStorage.getItem("studio") !== "closed";
