// Gives each drawing buttons to zoom, and lights up the arrows of the box under the pointer.
for (const figure of document.querySelectorAll("figure")) {
  const view = figure.querySelector(".view");
  const svg = view.firstElementChild;
  const { width, height } = svg.viewBox.baseVal;
  let scale = 1;

  const zoom = (to) => {
    const x = (view.scrollLeft + view.clientWidth / 2) / scale;
    const y = view.scrollTop / scale;
    scale = to;
    svg.setAttribute("width", width * scale);
    svg.setAttribute("height", height * scale);
    view.scrollTo(x * scale - view.clientWidth / 2, y * scale);
  };
  const fitting = () => Math.min(1, (view.clientWidth - 1) / width);
  const choices = { "−": () => scale / 1.5, "+": () => scale * 1.5, fit: fitting, "1:1": () => 1 };
  for (const [label, choose] of Object.entries(choices)) {
    const button = document.createElement("button");
    button.textContent = label;
    button.onclick = () => zoom(choose());
    figure.firstElementChild.append(button);
  }

  // When first shown, a drawing is as small as can still be read, with a marked row in view.
  new IntersectionObserver((entries, observer) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    zoom(Math.max(fitting(), 0.75));
    const box = svg.querySelector("rect.marked")?.getBoundingClientRect();
    const frame = view.getBoundingClientRect();
    if (box) view.scrollBy(box.x + box.width / 2 - frame.x - frame.width / 2, box.y - frame.y - frame.height / 3);
  }).observe(view);

  svg.onpointerover = ({ target }) => {
    const node = target.closest(".node")?.dataset.node;
    svg.querySelectorAll(".focus").forEach((arrow) => arrow.classList.remove("focus"));
    svg.querySelectorAll(`[data-ends~="${node}"]`).forEach((arrow) => arrow.classList.add("focus"));
  };
}
