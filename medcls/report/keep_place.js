// A long page opens quickly if only the articles on screen are laid out. The browser then guesses the others'
// heights, and Back would land on another paper. So the place is kept as an article, and not in pixels.
// Where scripts do not run, every article is laid out, and the browser finds its own way back.
document.documentElement.classList.add("lazy");
history.scrollRestoration = "manual";
const articles = document.getElementsByTagName("article");

function remember() {
  const index = [...articles].findIndex((article) => article.getBoundingClientRect().bottom > 0);
  if (index >= 0) history.replaceState({ index, top: articles[index].getBoundingClientRect().top }, "");
}

let resting;
addEventListener("scroll", () => {
  clearTimeout(resting);
  resting = setTimeout(remember, 200);
});
addEventListener("click", remember);

addEventListener("pageshow", () => {
  const { index, top } = history.state ?? {};
  if (!articles[index]) return;
  // These get their true heights now, or they would move the place when they are drawn.
  for (const near of [...articles].slice(Math.max(0, index - 8), index + 8)) near.style.contentVisibility = "visible";
  scrollBy(0, articles[index].getBoundingClientRect().top - top);
});
