/** @import { Page } from "./types" */
import { el, icon } from "./dom.js";
import { Explorer } from "./explore.js";
import "./keys.js";
import { reportPage } from "./report.js";

/** @type {Page} */
const shownPage = JSON.parse(document.getElementById("data")?.textContent ?? "");

document.body.append(
  el(
    "main",
    { class: shownPage.explore ? "explorer" : "report" },
    el("p", { class: "brand" }, icon("logo"), el("b", {}, "fencesim"), shownPage.explore ? "explorer" : "report"),
    shownPage.omissions?.map((sentence) => el("p", { class: "notice" }, sentence)),
    shownPage.explore ? new Explorer(shownPage.title, shownPage.explore).elements : reportPage(shownPage, shownPage.results ?? []),
  ),
);
