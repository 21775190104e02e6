"""From a key press to the first frame that shows the next face, with six exemplars on screen.

100 presses, 300 ms apart, in a set of 2,000 photos that neither browser nor server has drawn.
"""

import harness

import argparse
import statistics
import subprocess
import sys
import time

from playwright.sync_api import Browser

PRESSES, INTERVAL = 100, 0.3
# The message posted from an animation frame arrives once that frame has been drawn.
WATCH = """() => {
  window.delays = [];
  const stage = document.getElementById("stage");
  addEventListener("keydown", (press) => {
    const before = stage.dataset.trial;
    const look = () => {
      const face = stage.querySelector("img");
      if (!face?.naturalWidth || stage.dataset.trial === before) return requestAnimationFrame(look);
      const channel = new MessageChannel();
      channel.port1.onmessage = () => delays.push(performance.now() - press.timeStamp);
      channel.port2.postMessage(null);
    };
    requestAnimationFrame(look);
  }, { capture: true });
}"""


def measure(browser: Browser, link: str, latency: int) -> tuple[float, float]:
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    network = page.context.new_cdp_session(page)
    network.send("Network.enable")
    unlimited = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
    network.send("Network.emulateNetworkConditions", {"latency": latency, **unlimited})
    page.goto(link)
    harness.pass_display_check(page)
    page.evaluate(WATCH)
    start = time.monotonic()
    for press in range(1, PRESSES + 1):
        page.wait_for_timeout(max(0.0, start + press * INTERVAL - time.monotonic()) * 1000)
        page.keyboard.press(str(press % 6 + 1))
    page.wait_for_timeout(1000)
    page.get_by_text("All saved").wait_for()
    delays = sorted(page.evaluate("delays"))
    page.close()
    return round(statistics.median(delays), 1), round(delays[int(0.95 * len(delays))], 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=2000)
    args = parser.parse_args()
    with harness.scratch_install() as data:
        from annotator.services import operations, round_changes
        from ratings.models import ImageSet, Rating
        from ratings.rounds.drafts import create_round
        from ratings.studies import invitations

        harness.write_photos(data / "photos", args.photos)
        command = [sys.executable, str(harness.ROOT / "manage.py"), "import_images", "--study=loop"]
        subprocess.run([*command, str(data / "photos")], check=True, capture_output=True)
        round = create_round(ImageSet.objects.get(), "loop", None, colours="original")
        operations.finish(round_changes.open_for_rating([round], None))
        tokens = [invitations.invite_rater(round, name, None).token for name in ("near", "far")]
        # The workers are left on, and analyse the set while it is rated.
        with harness.Server(data / "log") as server, harness.chromium() as browser:
            near = measure(browser, f"{server.url}/join/{tokens[0]}/", 0)
            far = measure(browser, f"{server.url}/join/{tokens[1]}/", 150)
        harness.report(
            median_ms=near[0],
            p95_ms=near[1],
            delayed_median_ms=far[0],
            delayed_p95_ms=far[1],
            presses=2 * PRESSES,
            stored=Rating.objects.count(),
        )


if __name__ == "__main__":
    main()
