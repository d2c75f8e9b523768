// A key presses the element that names it in data-key. Every page works without this.
let leaving = false;

addEventListener("keydown", (event) => {
  // A key that is held down must not decide on one proposal after another.
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || leaving) return;
  if (event.target.matches("input:not([type=checkbox]), select")) {
    const staysInForm = event.key === "Enter" && event.target.form?.querySelector("button[hidden]");
    if (staysInForm || event.key === "Escape") event.target.blur();
    return;
  }
  const element = [...document.querySelectorAll("[data-key]")].find((one) =>
    one.dataset.key.split(" ").includes(event.key.toLowerCase()),
  );
  if (!element) return;
  event.preventDefault();
  if (element.matches("input")) {
    element.focus();
    element.select();
  } else {
    element.click();
  }
});

// A second press, or the second half of a double click, would be for a proposal that nobody has seen.
addEventListener("submit", (event) => {
  if (leaving) event.preventDefault();
  leaving = true;
  setTimeout(() => (leaving = false), 3000);
});
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("[name=verdict]")) event.preventDefault();
});
addEventListener("pageshow", () => (leaving = false));
