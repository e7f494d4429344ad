// One page, or one step of a lesson, is one history entry. Streamlit makes one for every change
// of the query, so that Back would seem to do nothing.

const push = history.pushState.bind(history);
let origin = null; // the URL when the user last acted, until that has led somewhere else

const placeOf = ({ pathname, searchParams }) => `${pathname} ${searchParams.get("lesson")} ${searchParams.get("step")}`;

history.pushState = (state, title, address) => {
  const url = new URL(address, location.href);
  if (!origin || placeOf(url) === placeOf(origin)) return history.replaceState(state, title, url);
  history.replaceState(history.state, title, origin); // the next page's query can come before its path
  push(state, title, url);
  origin = null;
};
for (const type of ["click", "keydown"]) addEventListener(type, () => (origin = new URL(location.href)), true);
addEventListener("popstate", () => (origin = null));
