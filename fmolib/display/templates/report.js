const LEAD_S = 0.5; // a shot is played from its backswing
const FOLLOW_S = 0.5; // until a little after it ends
const video = document.querySelector("video");
const links = [...document.querySelectorAll("[data-start]")];
let chosen = null; // the link that is being played: { shot, start, end }

function play(link) {
  const isShot = "shot" in link.dataset;
  const start = Math.max(Number(link.dataset.start) - (isShot ? LEAD_S : 0), 0);
  const end = Number(link.dataset.end) + (isShot ? FOLLOW_S : 0);
  chosen = { shot: link.dataset.shot, start, end };
  video.currentTime = start;
  video.play().catch(() => {}); // a quick second click interrupts the first
  video.scrollIntoView({ block: "nearest" });
}

// Light up the chosen shot, or else whatever the video has reached.
function highlight() {
  const now = video.currentTime;
  for (const link of links) {
    const reached = Number(link.dataset.start) <= now && now < Number(link.dataset.end);
    const byChoice = chosen?.shot && link.dataset.shot;
    link.classList.toggle("playing", byChoice ? link.dataset.shot === chosen.shot : reached);
  }
  const rally = document.querySelector("a.playing[data-rally]")?.dataset.rally;
  for (const landings of document.querySelectorAll("g[data-rally]")) {
    landings.classList.toggle("playing", landings.dataset.rally === rally);
  }
}

function sayNoVideo() {
  document.querySelector("#no-video").hidden = false;
}

for (const link of links) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    play(link);
  });
}
video.addEventListener("timeupdate", () => {
  if (video.paused) return; // a shot stays lit once it has played
  highlight();
  if (chosen && video.currentTime >= chosen.end) {
    video.pause();
    chosen = null;
  }
});
video.addEventListener("seeking", () => {
  const scrubbed = chosen && Math.abs(video.currentTime - chosen.start) > 0.05;
  if (scrubbed) chosen = null;
});
video.addEventListener("seeked", highlight);
video.addEventListener("ended", () => (chosen = null));
video.addEventListener("error", sayNoVideo);
if (video.error) sayNoVideo(); // it failed before this script ran
