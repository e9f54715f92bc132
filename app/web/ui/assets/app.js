// Keeps a page up to date from its server-sent events (see stream.go).
// Every page works without this script; it only stops being live.

const longestLog = 500;
const log = document.querySelector("[data-log]");
const offline = document.getElementById("offline");
const address = new URL(document.body.dataset.stream, location);
let source, retry;
let ended = !document.body.dataset.stream;

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return [...template.content.children];
}

// morph changes a node in place, so that focus, selection and open folds survive.
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || !old.attributes) return old.replaceWith(fresh);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  const wanted = [...fresh.childNodes];
  wanted.forEach((child, i) => {
    const here = old.childNodes[i];
    const twin = child.id ? [...old.children].find((c) => c.id === child.id) : !here?.id && here;
    if (!twin) return old.insertBefore(child, here ?? null);
    if (twin !== here) old.insertBefore(twin, here);
    morph(twin, child);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

function patch(event) {
  const focused = document.activeElement;
  for (const fresh of parse(event.data)) {
    const old = document.getElementById(fresh.id);
    if (old) morph(old, fresh);
  }
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
}

function append(event) {
  address.searchParams.set("after", event.lastEventId);
  const following = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  log.append(...parse(event.data));
  while (log.children.length > longestLog) log.firstElementChild.remove();
  if (following) log.scrollTop = log.scrollHeight;
}

function disconnect() {
  clearTimeout(retry);
  source?.close();
}

// A hidden tab lets go: a browser has only six connections to a server.
function connect() {
  disconnect();
  if (ended || document.hidden) return;
  source = new EventSource(address);
  source.addEventListener("patch", patch);
  source.addEventListener("append", append);
  source.addEventListener("end", () => {
    ended = true;
    disconnect();
  });
  source.onopen = () => (offline.hidden = true);
  source.onerror = async () => {
    disconnect();
    offline.hidden = false;
    retry = setTimeout(connect, 3000);
    // If the session or the access is gone, the page itself says so best.
    const page = await fetch(location, { method: "HEAD" }).catch(() => null);
    if ([401, 403, 404].includes(page?.status)) location.reload();
  };
}

document.addEventListener("visibilitychange", connect);
connect();

if (log?.hasAttribute("data-from-end")) log.scrollTop = log.scrollHeight;

for (const button of document.querySelectorAll("[data-unfold]")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    const open = button.ariaPressed !== "true";
    button.ariaPressed = open;
    for (const fold of log.querySelectorAll("details")) fold.open = open;
  });
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.querySelector("[data-escape]")?.click();
});
