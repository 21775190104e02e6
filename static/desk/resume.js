// On an open link's page, leads this browser's earlier rater back to their own link.
// As a new rater they would leave any unsent answers behind, and be counted twice.

import * as store from "./store.js";

const resume = document.getElementById("resume");
const link = resume && (resume.getAttribute("href") ?? store.get(`link.${resume.dataset.study}`));
if (link) {
  Object.assign(resume, { href: link, hidden: false });
  const join = document.getElementById("join");
  Object.assign(join, { className: "", textContent: "I am someone else" });
  join.form.dataset.confirm = "Someone has rated in this browser before. Join as a new, different rater?";
}
