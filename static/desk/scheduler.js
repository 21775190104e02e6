// Runs a desk's exchanges with the server. One at a time keeps the answers in order.

/** Gives a function that has `work` run within a number of milliseconds. */
export function scheduler(work) {
  let timer;
  let dueAt = Infinity;
  let isRunning = false;

  function schedule(delay) {
    if (performance.now() + delay >= dueAt) return;
    clearTimeout(timer);
    dueAt = performance.now() + delay;
    timer = setTimeout(run, delay);
  }

  async function run() {
    dueAt = Infinity;
    if (isRunning) return schedule(20);
    isRunning = true;
    await work().finally(() => (isRunning = false));
  }

  return schedule;
}
