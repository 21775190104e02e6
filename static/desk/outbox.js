// Answers wait here until the server has given a receipt for each.
// Each has a key of its own in storage, so two tabs never overwrite each other's.

import { call } from "../api.js";
import * as store from "./store.js";

const BATCH = 100;

// crypto.randomUUID is missing on plain HTTP.
const newId = () => [...crypto.getRandomValues(new Uint32Array(4))].map((n) => n.toString(36)).join("-");

export class Outbox {
  /** `seats` are all of this rater's, so that one round's desk delivers what another left. */
  constructor(seats, urlOf) {
    Object.assign(this, { seats, urlOf });
  }

  waiting(seat) {
    return store.valuesUnder(`answer.${seat}.`).sort((a, b) => a.order - b.order);
  }

  get size() {
    return this.seats.reduce((sum, seat) => sum + this.waiting(seat).length, 0);
  }

  /** Answers that the server did not count, which the rater has yet to be told of. */
  get problems() {
    return this.seats.flatMap((seat) => store.valuesUnder(`problem.${seat}.`));
  }

  forget(problems) {
    for (const { seat, id } of problems) store.remove(`problem.${seat}.${id}`);
  }

  add(seat, answer) {
    // Counted on from the last, so that a clock set back cannot reorder them.
    const order = Math.max(Date.now(), (this.waiting(seat).at(-1)?.order ?? 0) + 1);
    const id = newId();
    store.put(`answer.${seat}.${id}`, { ...answer, id, order });
    return id;
  }

  /** Send what is waiting, oldest first. Throws if the server cannot take it yet. */
  async flush(onReceipt) {
    for (const seat of this.seats) {
      const answers = this.waiting(seat);
      for (let start = 0; start < answers.length; start += BATCH) {
        for (const receipt of await call(this.urlOf(seat, "answers"), answers.slice(start, start + BATCH))) {
          if (receipt.outcome !== "saved") store.put(`problem.${seat}.${receipt.id}`, { ...receipt, seat });
          store.remove(`answer.${seat}.${receipt.id}`);
          onReceipt(receipt);
        }
      }
    }
  }
}
