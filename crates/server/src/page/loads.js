// The recent loads, and the form that makes one.
import { byId, counted, json } from "./api.js";

const opened = new Set();
let shown;

function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [length, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([length]) => seconds >= length) ?? [];
  return length ? `${Math.floor(seconds / length)} ${unit} ago` : "just now";
}

function entry(load) {
  const item = element(null, "li");
  const details = element(item, "details");
  const summary = element(details, "summary");
  const { input, loads, written, rejected, error, rejects = [] } = load.details ?? {};
  element(summary, "i", "", `dot ${load.status === "failed" ? "bad" : rejected ? "warn" : "good"}`);
  const name = loads > 1 ? `${counted(loads, "load")} by ${load.source}` : input ?? `A load by ${load.source}`;
  element(summary, "span", name, "name").title = name;
  element(summary, "time", load.ago).title = load.time;
  const stored = load.details ? `${counted(written, "record")} written` : "Stored";
  const facts = element(summary, "small", { stored, skipped: "Loaded before", failed: "Failed" }[load.status]);
  if (load.type) facts.append(`${load.status === "stored" ? " to" : " for"} ${load.type}`);
  if (!load.details) facts.append(" · details are withheld, since it may hold labelled records");
  if (rejected) facts.append(" · ", element(null, "span", `${rejected.toLocaleString("en")} rejected`, "warn"));
  if (error) element(details, "p", error, "reject bad");
  for (const { line, field, reason, count } of rejects) {
    const reject = element(details, "p", "", "reject");
    element(reject, "small", [`Line ${line}`, field, count > 1 && `and ${count - 1} more like it`].filter(Boolean).join(" · "));
    reject.append(reason);
  }
  details.classList.toggle("plain", details.children.length === 1);
  details.open = opened.has(load.number);
  details.ontoggle = () => opened[details.open ? "add" : "delete"](load.number);
  return item;
}

export async function refresh() {
  try {
    const loads = (await json("loads")).loads.map((load) => ({ ...load, ago: ago(load.time) }));
    // Drawing the same again would lose the focus, and any text that is selected.
    if (shown !== (shown = JSON.stringify(loads))) byId("loads").replaceChildren(...loads.map(entry));
    byId("loads-note").textContent = loads.length ? "" : "None since the service started.";
  } catch (error) {
    byId("loads-note").textContent = [401, 403].includes(error.status) ? "These need a token that may write." : error.message;
  }
}

let chosen;

function report(text, className = "") {
  Object.assign(byId("upload-result"), { textContent: text, className });
}

function choose(file) {
  chosen = file;
  byId("upload").hidden = !file;
  byId("file-name").textContent = file?.name ?? "Drop a file, or choose one";
  byId("file").value = "";
  if (!file) return;
  report("");
  byId("upload-type").value = file.name.replace(/\..*/, "").replace(/[^\p{L}\p{N}_-]/gu, "_");
  byId("upload-type").select();
}

export function takeFiles(onStored) {
  byId("file").onchange = ({ target }) => choose(target.files[0]);
  document.ondragover = (event) => {
    event.preventDefault();
    document.body.classList.add("dragging");
  };
  document.ondragleave = () => document.body.classList.remove("dragging");
  document.ondrop = (event) => {
    event.preventDefault();
    document.body.classList.remove("dragging");
    const { files } = event.dataTransfer;
    if (files.length > 1) report("Drop one file at a time. Put a shapefile's files in one zip.", "warn");
    else choose(files[0]);
  };
  byId("upload").onsubmit = async (event) => {
    event.preventDefault();
    const [type, converter] = ["upload-type", "upload-converter"].map((id) => byId(id).value.trim());
    const parameters = new URLSearchParams({ filename: chosen.name, ...(converter && { converter }), ...(byId("upload-lenient").checked && { "max-rejects": "100%" }) });
    // The service tells the format from the name and the content. On Windows a browser may call CSV a workbook.
    const headers = { "Content-Type": "application/octet-stream" };
    byId("upload-button").disabled = true;
    report("Loading…");
    try {
      const { written, rejected } = await json(`ingest/${encodeURIComponent(type)}?${parameters}`, { method: "POST", headers, body: chosen });
      report(`Stored ${counted(written, "record")} in ${type}${rejected ? `, and rejected ${rejected}` : ""}.`, rejected ? "warn" : "good");
      choose(undefined);
      await onStored(type);
    } catch (error) {
      report(`The load failed: ${error.message}`, "bad");
    }
    byId("upload-button").disabled = false;
    refresh();
  };
}
