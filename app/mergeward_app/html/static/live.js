// Keeps an open page up to date, and opens a run's files in place. Everything else works without a script.
"use strict";

const EVERY = 1000;
const SLOWEST = 10000;
const KEPT = 200000; // characters of a log

const all = (selector) => [...document.querySelectorAll(selector)];
const atEnd = (log) => log.scrollHeight - log.scrollTop - log.clientHeight < 8;

function showEnds() {
  for (const log of all("[data-log], .notice .log")) log.scrollTop = log.scrollHeight;
}

// Nothing is taken from a log while its reader has scrolled up, as that would move the text.
function append(log, news) {
  const following = atEnd(log);
  log.append(news.cut ? `\n[…]\n${news.text}` : news.text);
  log.dataset.after = news.after;
  if (!following) return;
  if (log.textContent.length > KEPT) log.textContent = log.textContent.slice(-KEPT / 2);
  log.scrollTop = log.scrollHeight;
}

// Unlike a reload, this leaves a log that is being read as it is, and where it is on the screen.
async function refresh() {
  const reply = await fetch(location.href);
  if (reply.status >= 500) return;
  if (reply.redirected || !reply.ok) return location.reload();
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const read = all("[data-log]")
    .filter((log) => !atEnd(log) && page.getElementById(log.id))
    .map((log) => ({ log, scrolled: log.scrollTop, top: log.getBoundingClientRect().top }));
  for (const hint of page.querySelectorAll("noscript")) hint.remove();
  const chosen = all("details[data-chosen]").filter((each) => page.getElementById(each.id));
  const typing = document.activeElement.matches("input[id]") && document.activeElement;
  for (const each of [...chosen, typing]) if (each) page.getElementById(each.id)?.replaceWith(each);
  document.title = page.title;
  document.querySelector("main").replaceWith(page.querySelector("main"));
  if (typing) typing.focus({ preventScroll: true });
  showEnds();
  for (const { log, scrolled, top } of read) {
    document.getElementById(log.id).replaceWith(log);
    log.closest("details").open = true;
    log.scrollTop = scrolled;
    if (top < innerHeight && top + log.clientHeight > 0) scrollBy(0, log.getBoundingClientRect().top - top);
  }
}

// Whether there was anything new.
async function poll(live) {
  const logs = all("[data-log]").filter((log) => atEnd(log) || log.textContent.length <= KEPT);
  const query = new URLSearchParams(logs.map((log) => [log.dataset.log, log.dataset.after]));
  const reply = await fetch(`${live.dataset.live}?${query}`);
  const news = reply.redirected ? { logs: {} } : await reply.json(); // redirected: the session has ended
  const grown = logs.filter((log) => news.logs[log.dataset.log]?.text);
  for (const log of grown) append(log, news.logs[log.dataset.log]);
  if (news.state === live.dataset.state) return grown.length > 0;
  await refresh();
  return true;
}

async function follow() {
  for (let pause = EVERY, live; (live = document.querySelector("[data-live]")); ) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) continue;
    const busy = await poll(live).catch(() => false); // the server may be restarting
    pause = busy ? EVERY : Math.min(pause * 1.1, SLOWEST);
  }
}

// If this fails, the link to the file's own page stays.
async function showLines(link) {
  const label = link.textContent;
  link.textContent = "Loading…";
  const text = await fetch(link.href).then((reply) => reply.text(), () => "");
  const lines = new DOMParser().parseFromString(text, "text/html").getElementById("lines");
  link.textContent = label;
  if (lines) link.parentElement.replaceWith(...lines.children);
}

document.addEventListener("click", (event) => {
  const details = event.target.closest("details[id] > summary")?.parentElement;
  if (!details) return;
  details.dataset.chosen = ""; // so that a refresh leaves it as its reader has it
  const link = details.querySelector("[data-lines]");
  if (link && !details.open) showLines(link);
});

showEnds();
follow();
