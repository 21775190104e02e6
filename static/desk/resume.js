// On an open link's page, offers this browser's earlier rater the way back to their own link.

import * as store from "./store.js";

const button = document.getElementById("resume");
const link = button && store.get(`link.${button.dataset.study}`);
if (link) {
  button.href = link;
  button.hidden = false;
}
