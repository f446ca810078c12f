// @ts-check
// The server renders the page. This script refreshes it, and sends its buttons and its form to the REST API.

const refreshMillis = 2000;

/** @typedef {{area: string, level: string, problem: string, remedy?: string}} Finding */

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Resolves a path without the user and password in the page's own URL, which fetch rejects.
 * @param {string} path
 */
const locate = (path) => new URL(path, location.origin + location.pathname);

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} body
 * @returns {Promise<any>}
 */
async function call(method, path, body) {
  const response = await fetch(locate("../" + path), { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.message ?? response.statusText);
  return answer;
}

/**
 * Runs an action, and shows its result or its error.
 * @param {() => Promise<string>} work
 */
async function perform(work) {
  const outcome = element("outcome");
  document.body.ariaBusy = "true";
  try {
    outcome.textContent = await work();
    outcome.className = "note ok";
  } catch (error) {
    outcome.textContent = error instanceof Error ? error.message : String(error);
    outcome.className = "note bad";
  }
  outcome.hidden = !outcome.textContent;
  document.body.ariaBusy = null;
  await refresh();
}

/** Replaces the parts of the page that have changed, except a part that is being clicked or has text selected. */
async function refresh() {
  try {
    const search = location.search;
    const response = await fetch(locate(search), { signal: AbortSignal.timeout(10 * refreshMillis) });
    if (!response.ok) throw new Error(response.statusText);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (search !== location.search) return;
    const selection = getSelection();
    for (const part of document.querySelectorAll("[data-live]")) {
      const next = fresh.getElementById(part.id);
      if (!next) return location.reload();
      const inUse = part.matches(":active") || (selection?.type === "Range" && selection.containsNode(part, true));
      if (!inUse && part.innerHTML !== next.innerHTML) replace(part, next);
    }
    element("offline").hidden = true;
  } catch {
    element("offline").hidden = false;
  }
}

/**
 * Replaces the content of a part, and keeps the keyboard focus on the same control.
 * @param {Element} part
 * @param {Element} next
 */
function replace(part, next) {
  const controls = () => [.../** @type {NodeListOf<HTMLElement>} */ (part.querySelectorAll("a, button"))];
  const focused = controls().findIndex((control) => control === document.activeElement);
  part.replaceChildren(...next.childNodes);
  controls()[focused]?.focus({ preventScroll: true });
}

/** @param {HTMLElement} button */
function press(button) {
  const { request = "", table, confirm: question } = button.dataset;
  const [method, path] = request.split(" ");
  if (question && !confirm(question)) return;
  perform(async () => ((await call(method, path, table ? { tables: [table] } : {})).done ?? []).join("\n"));
}

/** Matches the user and the password of a URL. */
const credentials = /^([a-z+]+:\/\/[^:@/]*)(?::([^@]*))?@/;

/** @param {string} name */
const passwordOf = (name) => /** @type {HTMLInputElement | null} */ (document.getElementById(name + "-password"));

/**
 * Moves a password into its masked field as soon as its URL has been typed or pasted.
 * @param {HTMLInputElement} field
 */
function maskPassword(field) {
  const password = passwordOf(field.name);
  const typed = field.value.match(credentials)?.[2];
  if (!password || !typed) return;
  try {
    password.value = decodeURIComponent(typed);
  } catch {
    password.value = typed;
  }
  field.value = field.value.replace(credentials, "$1@");
}

/** @param {HTMLFormElement} form */
function configOf(form) {
  /** @type {Record<string, string>} */
  const config = {};
  for (const [name, given] of new FormData(form)) {
    const value = String(given).trim();
    const password = passwordOf(name)?.value;
    if (password && !credentials.test(value)) throw new Error(`The ${name} has a password and no user; write it as SCHEME://USER@HOST/…`);
    if (value) config[name] = password ? value.replace(credentials, (_, user) => `${user}:${encodeURIComponent(password)}@`) : value;
  }
  return config;
}

/** @param {Finding[]} findings */
function showFindings(findings) {
  const template = /** @type {HTMLTemplateElement} */ (element("finding"));
  element("findings").hidden = findings.length === 0;
  element("findings").replaceChildren(...findings.map(({ area, level, problem, remedy = "" }) => {
    const item = /** @type {HTMLElement} */ (template.content.children[0].cloneNode(true));
    item.className = item.title = level;
    item.querySelector("b")?.append(area);
    item.querySelector("p")?.append(problem);
    item.querySelector("pre")?.append(remedy);
    return item;
  }));
}

/**
 * @param {HTMLFormElement} form
 * @param {boolean} create
 */
async function submit(form, create) {
  showFindings([]);
  const config = configOf(form);
  const path = "mirrors/" + encodeURIComponent(config.name);
  /** @type {{findings: Finding[]}} */
  const { findings } = await call("POST", path + "/check", config);
  showFindings(findings);
  if (findings.some(({ level }) => level === "problem")) throw new Error("The mirror cannot run yet. Each problem below comes with its fix.");
  if (!create) return "Nothing stands in the way.";
  await call("PUT", path + "?create_only=true", config);
  location.assign(locate("?pipeline=" + encodeURIComponent(config.name)));
  return "Created.";
}

document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLElement && target.dataset.request) press(target);
});

document.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement)) return;
  if (target.id !== "filter") return maskPassword(target);
  const query = new URLSearchParams(location.search);
  query.set("table", target.value);
  history.replaceState(null, "", "?" + query);
  refresh();
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  perform(() => submit(form, event.submitter?.getAttribute("value") === "create"));
});

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, refreshMillis));
  if (!document.hidden) await refresh();
}
